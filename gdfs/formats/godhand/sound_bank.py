"""SES: sound effects."""

from gdfs.formats.base import Format


class SoundBank(Format):
    label = "SES sound bank"
    magic = (b"SES\x00",)
