"""A disc that boots in Dolphin, and says what the emulated console reads from it.

`boot(path) == checksums(files)` for an image of `bootable_disc(files)`. Tests that use either are heavy.
"""

import re
import shutil
import subprocess
import threading
import zlib
from contextlib import suppress
from functools import cache
from pathlib import Path
from struct import pack
from tempfile import TemporaryDirectory

from gdfs.demo import gamecube_packers as cube
from tests.support import TIMEOUT, run, write_files

HERE = Path(__file__).parent
DOLPHIN = shutil.which("dolphin-emu-nogui") or "/usr/games/dolphin-emu-nogui"
APPLOADER_ADDRESS, PROGRAM_ADDRESS = 0x81200000, 0x80004000
COMPILE = """
    powerpc-linux-gnu-gcc -O1 -Wall -Werror -mcpu=750 -msoft-float -ffreestanding -nostdlib -static -fno-pic
    -fno-pie -msdata=none -Wno-array-bounds -Wl,--build-id=none,--oformat=binary
"""

SETTINGS = {
    "Config/Dolphin.ini": b"""
[Analytics]
Enabled = False
PermissionAsked = True
[AutoUpdate]
UpdateTrack =
[Interface]
UsePanicHandlers = False
[DSP]
Backend = No Audio Output
[Core]
SkipIPL = True
CPUThread = False
EmulationSpeed = 0
FastDiscSpeed = True
SlotA = 255
SlotB = 255
SerialPort1 = 255
""",
    "Config/Logger.ini": b"""
[Options]
WriteToConsole = True
Verbosity = 3
[Logs]
OSREPORT = True
OSREPORT_HLE = True
MASTER = True
""",
}


class BootFailure(AssertionError):
    pass


@cache
def _compiled(name, address):
    with TemporaryDirectory() as folder:
        out = Path(folder, "out.bin")
        origin = f"-Wl,--defsym=ORIGIN_ADDRESS={address}"
        run(*COMPILE.split(), origin, "-T", HERE / "flat.ld", HERE / name, "-o", out)
        return out.read_bytes()


def apploader():
    code = _compiled("apploader.c", APPLOADER_ADDRESS)
    return pack(">16s3I4x", b"2003/03/24", APPLOADER_ADDRESS, len(code), 0) + code


def main_dol(padding=0):
    """`padding`, a multiple of 32, makes it longer."""
    code = _compiled("program.c", PROGRAM_ADDRESS) + bytes(padding)
    return pack(">I68xI68xI76xI28x", 0x100, PROGRAM_ADDRESS, len(code), PROGRAM_ADDRESS) + code


def bootable_disc(files):
    """`files` is {name: bytes, or a folder like itself}."""
    image = bytearray(cube.disc(files, apploader(), main_dol()))
    image[0x458:0x45C] = pack(">I", 1)  # the region
    return bytes(image)


def checksums(files, folder=""):
    """What `boot` gives for these files. Names may be paths."""
    found = {}
    for name, data in files.items():
        if isinstance(data, bytes):
            found[folder + name] = len(data), zlib.crc32(data)
        else:
            found |= checksums(data, f"{folder}{name}/")
    return found


def dolphin_command(user_folder):
    """Fills `user_folder` with settings. The image's path, which needs an extension, goes last."""
    return [DOLPHIN, "-u", write_files(user_folder, SETTINGS), "-p", "headless", "-v", "Null", "-e"]


def files_logged(lines):
    """Reads Dolphin's standard error up to the program's last line. Dolphin itself never exits."""
    found, log = {}, []
    for line in lines:
        log.append(line)
        if match := re.search(r"GDFS file (\w{8}) (\w{8}) ([0-9a-f]*)", line):
            found[bytes.fromhex(match[3]).decode("cp932")] = int(match[1], 16), int(match[2], 16)
        elif "GDFS done" in line:
            return found
        elif "GDFS failed" in line or "E[MASTER]" in line:  # a bad read, or a crash
            break
    raise BootFailure("".join(log[-20:]))


def logged_by(command):
    """Runs a command that starts Dolphin, until the program has read every file."""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "stdin": subprocess.DEVNULL}
    with subprocess.Popen(command, text=True, errors="replace", **pipes) as process:
        # `gdfs run` passes the signal on to Dolphin, and then unmounts. Dolphin ends at the second.
        def end():
            while process.poll() is None:
                process.terminate()
                with suppress(subprocess.TimeoutExpired):
                    process.wait(0.2)

        watchdog = threading.Timer(TIMEOUT, end)
        watchdog.start()
        try:
            return files_logged(process.stdout)
        finally:
            watchdog.cancel()
            end()


def boot(path):
    """{path under files/: (size, CRC-32)}, as the emulated console reads them."""
    with TemporaryDirectory() as user_folder:
        return logged_by([*dolphin_command(Path(user_folder)), path])
