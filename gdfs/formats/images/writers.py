"""Writing a compressed image, which the emulators' own programs do."""

import shutil
import subprocess
from collections.abc import Callable
from functools import partial
from pathlib import Path

from gdfs.core.errors import GdfsError
from gdfs.formats.base import Format
from gdfs.formats.gamecube.disc import GameCubeDisc
from gdfs.formats.images.compressed import SUFFIXES
from gdfs.formats.ps2.iso import Iso

IMAGE_SUFFIXES = ".iso", ".gcm", ".img", *SUFFIXES

Converter = Callable[[Path, Path], None]  # from a plain image, alone in a temporary folder, to a new file

_DOLPHIN_OPTIONS = {".rvz": "-b 131072 -c zstd -l 5", ".wia": "-b 2097152 -c lzma -l 5", ".gcz": "-b 32768"}


def converter(out: Path, disc: Format | None) -> Converter | None:
    """Return what compresses a disc as `out`'s suffix asks, or None if it asks for a plain file."""
    suffix = out.suffix.lower()
    if suffix not in (*SUFFIXES, ".wbfs"):
        return None
    if suffix in _DOLPHIN_OPTIONS and isinstance(disc, GameCubeDisc):
        return partial(_with_dolphin, _program("dolphin-tool", "Dolphin", out), out)
    if suffix == ".chd" and isinstance(disc, Iso):
        return partial(_with_chdman, _program("chdman", "MAME", out), out)
    raise GdfsError(
        f"{out}: gdfs compresses a GameCube disc as .rvz, .wia or .gcz, and a PS2 disc as .chd; "
        "give another name for the plain file"
    )


def _program(name: str, package: str, out: Path) -> str:
    if not (path := shutil.which(name)):
        raise GdfsError(
            f"{out}: writing it needs {name}, which comes with {package}; "
            f"put that on PATH, or build {out.stem}.iso"
        )
    return path


def _with_dolphin(program: str, out: Path, plain: Path, target: Path) -> None:
    suffix = out.suffix.lower()
    options = "-f", suffix[1:], *_DOLPHIN_OPTIONS[suffix].split()
    _run(out, program, "convert", "-u", plain.parent / "settings", "-i", plain, "-o", target, *options)


def _with_chdman(program: str, out: Path, plain: Path, target: Path) -> None:
    """Use `createcd`, which every chdman has and PCSX2 reads for a DVD too. `createdvd` came in 0.255."""
    _run(out, program, "createcd", "-i", plain, "-o", target)


def _run(out: Path, program: str, *arguments: str | Path) -> None:
    result = subprocess.run(
        [program, *arguments], stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace"
    )
    if result.returncode:
        *_, last_line = f"exit status {result.returncode}", *result.stderr.strip().splitlines()
        raise GdfsError(f"{out}: {Path(program).name} failed: {last_line}")
