"""Merging versions of a file by its bytes, a chunk at a time, so that a file of any size can be merged."""

from collections.abc import Iterator, Sequence
from functools import partial

from gdfs.core.blob import Blob
from gdfs.core.computed import computed
from gdfs.core.limits import MIB
from gdfs.formats.base import Context, Packed

CHUNK_SIZE = MIB

# Half of one edit and half of another is no picture, model, motion, movie, sound or compressed file.
_UNMERGEABLE_SUFFIXES = """
    bfn bmp bnr bti dds gif jpeg jpg png t32 t3l tga tim tim2 tim3 tm2 tm3 tpl
    akt bdl bmd bmt dae dzb fbx glb icn ico md mdb obj scr
    bca bck bla blk bpk brk btk btp bva mot
    avi bik h4m ipu m2v mp4 mpg pss sfd thp
    adp adx afc ahx aix ast aw bms dsp flac mp3 ogg ses vag wav
    7z gz szp szs zip
"""
UNMERGEABLE_SUFFIXES = tuple(f".{suffix}" for suffix in _UNMERGEABLE_SUFFIXES.split())
UNMERGEABLE_MAGIC = (
    *(b"\x89PNG", b"\xff\xd8\xff", b"GIF8", b"DDS ", b"\0\x20\xaf\x30", b"TIM2", b"TIM3", b"TM3\0", b"BNR"),
    *(b"J3D2", b"scr\0", b"mdb\0", b"glTF"),
    *(b"J3D1", b"mtb3"),
    *(b"THP\0", b"HVQM", b"ipum", b"BIK", b"\0\0\1\xba", b"\0\0\1\xb3"),
    *(b"RIFF", b"OggS", b"fLaC", b"ID3", b"VAGp", b"SShd", b"SES\0", b"STRM", b"AIXF"),
    *(b"Yaz0", b"Yay0", b"PK\3\4", b"\x1f\x8b\x08"),
)


def merge_plain(original: Blob, versions: Sequence[Blob], context: Context) -> Packed | None:
    """Merge a file that no format claims, or return None if its length changes or its bytes do not mix."""
    if context.name.lower().endswith(UNMERGEABLE_SUFFIXES) or any(map(_is_media, [original, *versions])):
        return None
    return merge_bytes(original, versions, unit=1)


def _is_media(data: Blob) -> bool:
    head = data.read(0, 4)
    is_adx = (
        head.startswith(b"\x80\0") and data.read(max(0, int.from_bytes(head[2:], "big") - 2), 6) == b"(c)CRI"
    )
    return is_adx or head.startswith(UNMERGEABLE_MAGIC)


def merge_bytes(original: Blob, versions: Sequence[Blob], unit: int) -> Packed | None:
    """Return the file with every version's changes, or None unless all have one length.

    Two versions clash where both change the same `unit` bytes, differently. The earlier is then left out
    whole, since half of a patch is worse than none.
    """
    if any(version.size != original.size for version in versions):
        return None
    merged, warnings = original, []
    for version in reversed(versions):
        if (offset := first_clash(original, merged, version, unit)) is None:
            merged = combined(original, merged, version)
        else:
            warnings.append(clash_warning(f"two mods change offset 0x{offset:X} differently"))
    return Packed(merged, warnings)


def clash_warning(cause: str) -> str:
    return f"{cause}, so the later wins, and no earlier mod's changes to this file are used"


def first_clash(original: Blob, one: Blob, other: Blob, unit: int) -> int | None:
    """Return the offset of the first `unit` bytes that both versions change, and to different values."""
    import numpy as np

    for start, chunks in _chunks(original, one, other):
        if _only_change(*chunks):
            continue
        old, a, b = (np.frombuffer(chunk.padded(unit).read(), f"u{unit}") for chunk in chunks)
        if (clashes := (a != old) & (b != old) & (a != b)).any():
            return start + unit * int(clashes.argmax())
    return None


def combined(original: Blob, one: Blob, other: Blob) -> Blob:
    """Return the file with the changes of two versions that do not clash."""
    return Blob.join(
        _only_change(*chunks)
        or computed(("merged", *(c.identity for c in chunks)), partial(_mixed, *chunks), chunks[0].size)
        for _, chunks in _chunks(original, one, other)
    )


def _chunks(*files: Blob) -> Iterator[tuple[int, list[Blob]]]:
    size = files[0].size
    for start in range(0, size, CHUNK_SIZE):
        yield start, [file.slice(start, min(start + CHUNK_SIZE, size)) for file in files]


def _only_change(original: Blob, one: Blob, other: Blob) -> Blob | None:
    """Return the version that already has both versions' changes, because the other has none."""
    if other.has_same_bytes(original):
        return one
    return other if one.has_same_bytes(original) else None


def _mixed(original: Blob, one: Blob, other: Blob) -> bytes:
    import numpy as np

    old, a, b = (np.frombuffer(chunk.read(), np.uint8) for chunk in (original, one, other))
    return np.where(a != old, a, b).tobytes()
