"""SEQ: a motion's timed events."""

from gdfs.formats.base import Format


class EventSequence(Format):
    label = "SEQ sequence"
    magic = (b"SEQ\x00",)
