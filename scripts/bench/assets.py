"""Reading and saving the costly views through a mount: a model, a sound and dialogue.

Each is done to a small file first, so that no figure has the time to import NumPy in it.
"""

import csv
import io
import json
import time
import wave
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from random import Random
from struct import unpack_from

import numpy as np

from gdfs.demo import text
from scripts.bench import j3d_models, models, sounds
from scripts.bench.subjects import Rows, as_packed, check, emptied, gdfs, mounted, on_one_core, write_files

RATE = 48_000
SOUND_SECONDS = 60
ADX_BYTES_A_SECOND = 54_000  # in stereo
MESSAGES = 5000
GROWTH = 1.125  # of the model that is saved


def gene(work: Path, binding: str) -> Rows:
    random, model = Random(0), "pl00.dat/001.md.d/model.glb"
    files = {"small.md": models.md(random, 2000), "pl00.dat": models.hero(random)}
    with _mounted_files(work, binding, files) as top:
        small, _ = _timed_read(top / "small.md.d/model.glb")
        _timed_save(top / "small.md.d/model.glb", grown(small), top / "small.md")
        glb, still = _timed_read(top / model)
        moves, animated = _timed_read(top / "pl00.dat/001.md.d/animated.glb")
        save = _timed_save(top / model, grown(glb), top / "pl00.dat/001.md")
        packed = as_packed(top / "pl00.dat/.raw/pl00.dat", model, work)
    check(len(_document(moves)["animations"]) == 206, "`animated.glb` lacks some motions")
    check(np.isclose(_reach(packed), GROWTH * _reach(glb), rtol=0.01), "the saved model is not in its DAT")
    return {
        "a figure of Gene's size: `model.glb`, in s": still,
        "saving it with every vertex moved, in s": save,
        "its `animated.glb`, in s": animated,
    }


def link(work: Path, binding: str) -> Rows:
    files = {"small.bdl": j3d_models.hero(limbs=1, size=0), "cl.bdl": j3d_models.hero()}
    with _mounted_files(work, binding, files) as top:
        small, _ = _timed_read(top / "small.bdl.d/model.glb")
        _timed_save(top / "small.bdl.d/model.glb", grown(small), top / "small.bdl")
        glb, still = _timed_read(top / "cl.bdl.d/model.glb")
        save = _timed_save(top / "cl.bdl.d/model.glb", grown(glb), top / "cl.bdl")
        size, packed = (top / "cl.bdl").stat().st_size, as_packed(top / "cl.bdl", "cl.bdl.d/model.glb", work)
    check(np.isclose(_reach(packed), GROWTH * _reach(glb), rtol=0.01), "the saved model is not in its BDL")
    return {
        "a model of Link's size: `model.glb`, in s": still,
        "saving that with every vertex moved, in s": save,
        "its size then, in times the original's": size / len(files["cl.bdl"]),
    }


def adx(work: Path, binding: str) -> Rows:
    random, music = Random(0), _music(SOUND_SECONDS)
    files = {"small.adx": sounds.adx(random, 5000), "long.adx": sounds.adx(random, ADX_BYTES_A_SECOND)}
    with _mounted_files(work, binding, files) as top:
        _timed_save(top / "small.adx.wav", _wav(music[:RATE]), top / "small.adx")
        encode = _timed_save(top / "long.adx.wav", _wav(music), top / "long.adx")
        files["long.adx"] = (top / "long.adx").read_bytes()
    with _mounted_files(work, binding, files) as top:
        _timed_read(top / "small.adx.wav")
        decoded, decode = _timed_read(top / "long.adx.wav")
    with wave.open(io.BytesIO(decoded)) as file:
        heard = np.frombuffer(file.readframes(file.getnframes()), "<i2").reshape(-1, 2)[-len(music) :]
    check(np.std(heard - music.astype(float)) < np.std(music) / 10, "the ADX does not play what was saved")
    return {
        f"decoding {SOUND_SECONDS} s of 48 kHz stereo ADX, in times real time": (SOUND_SECONDS / decode),
        "encoding it, in times real time": SOUND_SECONDS / encode,
    }


def dialogue(work: Path, binding: str) -> Rows:
    random = Random(0)
    messages = [(_message(random), text.message_fields(1 + number)) for number in range(MESSAGES)]
    files = {"small.bmg": text.bmg(messages[:2]), "zel_00.bmg": text.bmg(messages)}
    with _mounted_files(work, binding, files) as top:
        _timed_read(top / "small.bmg.csv")
        table, render = _timed_read(top / "zel_00.bmg.csv")
        header, *rows = _rows(table)
        for row in rows:
            row[header.index("text")] += " Très bien."
        csv.writer(translated := io.StringIO()).writerows([header, *rows])
        save = _timed_save(top / "zel_00.bmg.csv", translated.getvalue().encode(), top / "zel_00.bmg")
        packed = as_packed(top / "zel_00.bmg", "zel_00.bmg.csv", work)
    check(len(rows) == MESSAGES and _rows(packed)[1:] == rows, "the saved messages are not in the BMG")
    return {
        f"{MESSAGES:,} messages as CSV, in s": render,
        "saving them with every text changed, in s": save,
    }


@contextmanager
def _mounted_files(work: Path, binding: str, files: Mapping[str, bytes]) -> Iterator[Path]:
    """They are in a folder that nothing has listed, since a listing may render views to size them."""
    source = emptied(work / "assets")
    write_files(source / "unlisted", files)
    with on_one_core(), mounted(gdfs(binding, source, "--mod", emptied(work / "mod"))) as (mount, _):
        yield mount.top / "unlisted"


def _timed_read(path: Path) -> tuple[bytes, float]:
    started = time.perf_counter()
    return path.read_bytes(), time.perf_counter() - started


def _timed_save(view: Path, data: bytes, source: Path) -> float:
    """Until its source has been read back."""
    old = source.read_bytes()
    started = time.perf_counter()
    view.write_bytes(data)
    check(source.read_bytes() != old, f"saving {view.name} changed nothing")
    return time.perf_counter() - started


def _document(glb: bytes) -> dict:
    (size,) = unpack_from("<I", glb, 12)
    return json.loads(glb[20 : 20 + size])


def _positions(glb: bytes | bytearray) -> Iterator[np.ndarray]:
    """Arrays that lie in `glb` itself."""
    document, start = _document(glb), 28 + unpack_from("<I", glb, 12)[0]
    parts = (part for mesh in document["meshes"] for part in mesh["primitives"])
    for index in {part["attributes"]["POSITION"] for part in parts}:
        accessor = document["accessors"][index]
        view = document["bufferViews"][accessor["bufferView"]]
        at = start + view.get("byteOffset", 0) + accessor.get("byteOffset", 0)
        yield np.ndarray((accessor["count"], 3), "<f4", glb, at, (view.get("byteStride", 12), 4))


def grown(glb: bytes) -> bytes:
    copy = bytearray(glb)
    for positions in _positions(copy):
        positions *= GROWTH
    return bytes(copy)


def _reach(glb: bytes) -> float:
    return max(np.abs(positions).max() for positions in _positions(glb))


def _music(seconds: int) -> np.ndarray:
    """Plucked chords over a little hiss."""
    random, note = np.random.default_rng(0), np.arange(RATE // 4)[:, None, None] / RATE
    chords = 110 * 2 ** (random.integers(0, 48, (4 * seconds, 2, 3)) / 12)
    tune = np.concatenate([(np.sin(2 * np.pi * chord * note) * np.exp(-6 * note)).sum(2) for chord in chords])
    return (7000 * tune + random.normal(0, 100, tune.shape)).astype("<i2")


def _wav(samples: np.ndarray) -> bytes:
    with wave.open(out := io.BytesIO(), "wb") as file:
        file.setparams((2, 2, RATE, len(samples), "NONE", ""))
        file.writeframes(samples.tobytes())
    return out.getvalue()


def _message(random: Random) -> bytes:
    """Four lines, with a few control codes."""
    words = b"the wind will carry you to that island, so mind your sail!".split() * 3
    words += b"\x1a\x05\0\0\0", b"\x1a\x06\xff\0\0\x01", b"\x1a\x07\0\0\x07\0\x14"
    return b"\n".join(b" ".join(random.choices(words, k=7)) for _ in range(4))


def _rows(table: bytes) -> list[list[str]]:
    return list(csv.reader(io.StringIO(table.decode("utf-8-sig"), newline="")))
