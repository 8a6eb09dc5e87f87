"""A BMG's sections: INF1, a record for each message, and DAT1, the pool of their texts. Others may follow."""

from collections.abc import Sequence
from struct import Struct
from typing import NamedTuple

from gdfs.core.blob import Blob
from gdfs.core.errors import Damaged, NotThisFormat, PackError, Unreadable
from gdfs.core.limits import MAX_TABLE_ROWS, MIB
from gdfs.formats.gamecube.bmg_text import MAX_MESSAGE, end_of_message
from gdfs.formats.layout import big_words

# signature, size, number of sections, encoding; then INF1's tag, size, number of records and their size
HEADER = Struct(">8sIIB15x4sIHH4x")
SECTION = Struct(">4sI")
MAX_TEXT = 4 * MIB  # of all messages together
MAX_RECORD = 256

_SIZE_AT, _INF1_AT = 8, 32
_OFFSET = Struct(">I")
_BLOCK = 32
_ENCODINGS = {0: None, 1: "cp1252", 3: "cp932", 4: "utf-8"}


class Message(NamedTuple):
    text: bytes | None  # None in a record that is unused
    fields: bytes  # its record, after the offset of the text


class BmgFile:
    def __init__(self, data: Blob) -> None:
        self.data = data
        if data.size < HEADER.size:
            raise NotThisFormat
        signature, self._size, _, encoding, tag, size, self.count, self.record_size = data.unpack(HEADER)
        if (signature, tag) != (b"MESGbmg1", b"INF1"):
            raise NotThisFormat
        if encoding not in _ENCODINGS:
            raise NotThisFormat(
                f"a BMG in {'UTF-16' if encoding == 2 else 'an unknown encoding'}, which gdfs does not read"
            )
        self.stated_encoding = _ENCODINGS[encoding]
        if not _OFFSET.size <= self.record_size <= MAX_RECORD:
            raise Damaged(f"its records have {self.record_size} bytes, and must have 4 to {MAX_RECORD}")
        self._records_end, self._pool_at = HEADER.size + self.count * self.record_size, _INF1_AT + size
        if self._records_end > self._pool_at:
            raise Damaged(f"{self.count} records do not fit in the {size} bytes of INF1")
        tag, size = data.unpack(SECTION, self._pool_at)
        self._pool_end = min(self._pool_at + size, data.size)  # its padding may be missing
        if tag != b"DAT1" or size < SECTION.size:
            raise Damaged("no DAT1 section follows INF1")
        if size > 2 * MAX_TEXT:
            raise Damaged(f"its DAT1 section is larger than the limit of {2 * MAX_TEXT // MIB} MiB")

    @property
    def other_sections(self) -> Blob:
        return self.data.slice(self._pool_end)

    def all_but_messages(self) -> bytes:
        return self.data.read(12, 20) + self.data.read(42, 6) + self.other_sections.read().rstrip(b"\0")

    def _records(self) -> list[tuple[int, bytes]]:
        record = Struct(f">I{self.record_size - _OFFSET.size}s")
        return list(record.iter_unpack(self.data.slice(HEADER.size, self._records_end).read()))

    def messages(self) -> list[Message]:
        """Return the messages in the order of their records. Raises Unreadable."""
        pool = self.data.slice(self._pool_at + SECTION.size, self._pool_end).read()
        messages = []
        total = 0
        for number, (start, fields) in enumerate(self._records()):
            if (end := end_of_message(pool, start) if start else 0) is None:
                raise Unreadable(
                    f"message {number} has no end in DAT1, within the limit of {MAX_MESSAGE} bytes"
                )
            if (total := total + end - start) > MAX_TEXT:
                raise Unreadable(f"its messages pass the limit of {MAX_TEXT // MIB} MiB in all")
            messages.append(Message(pool[start:end] if start else None, fields))
        return messages

    def holding(self, messages: Sequence[Message]) -> Blob:
        """Return the file with these messages. Whatever is unchanged keeps its bytes, padding included."""
        if len(messages) > MAX_TABLE_ROWS:
            raise PackError(f"it would have {len(messages)} messages, and the limit is {MAX_TABLE_ROWS}")
        if sum(len(text or b"") for text, _ in messages) > MAX_TEXT:
            raise PackError(f"its messages would pass the limit of {MAX_TEXT // MIB} MiB in all")
        offsets, pool = self._pool(messages)
        records = b"".join(
            _OFFSET.pack(at) + fields for at, (_, fields) in zip(offsets, messages, strict=True)
        )
        index = self.data.slice(_INF1_AT, self._pool_at)
        if len(messages) == self.count:
            index = index.overwrite({HEADER.size - _INF1_AT: records})
        else:
            index = _section(b"INF1", len(messages).to_bytes(2, "big") + index.read(10, 6) + records)
        header = self.data.slice(0, _INF1_AT)
        size = self._new_size(header.size + index.size + pool.size - self._pool_end)
        return Blob.join([header.overwrite({_SIZE_AT: big_words([size])}), index, pool, self.other_sections])

    def _pool(self, messages: Sequence[Message]) -> tuple[list[int], Blob]:
        """Return the offset of each text, and the DAT1 section."""
        old = [(message.text, at) for message, (at, _) in zip(self.messages(), self._records(), strict=True)]
        known = dict(old) | {None: 0}
        texts = [message.text for message in messages]
        if known.keys() >= set(texts):
            own = dict(enumerate(old))
            offsets = [
                own[n][1] if n in own and own[n][0] == text else known[text] for n, text in enumerate(texts)
            ]
            return offsets, self.data.slice(self._pool_at, self._pool_end)
        offsets, pool = [], bytearray(1)
        for text in texts:
            offsets.append(0 if text is None else len(pool))
            pool += b"" if text is None else text + b"\0"
        return offsets, _section(b"DAT1", bytes(pool))

    def _new_size(self, growth: int) -> int:
        """Return the header's size field. The game ignores it, so it changes only if it was right before."""
        for unit in 1, _BLOCK:
            for old in self.data.size, self._pool_end:
                if self._size == -(-old // unit):
                    return -(-(old + growth) // unit)
        return int(self._size)


def _section(tag: bytes, body: bytes) -> Blob:
    body += bytes(-(SECTION.size + len(body)) % _BLOCK)
    return Blob.of(SECTION.pack(tag, SECTION.size + len(body)) + body)
