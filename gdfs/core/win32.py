"""The few calls to Windows that Python does not offer."""

import ctypes
import msvcrt
import os
import sys
from collections.abc import Callable
from ctypes.wintypes import BOOL, DWORD, HANDLE, LPCWSTR, LPVOID
from typing import Any

assert sys.platform == "win32"

_READ, _WRITE, _DELETE = 0x80000000, 0x40000000, 0x10000
_SHARE_ALL = 7  # reading, writing, and renaming or deleting
_CREATE_NEW, _OPEN_EXISTING = 1, 3
_SHARING_VIOLATION, _ALREADY_EXISTS = 32, 183
_MAY_SET = 2  # EVENT_MODIFY_STATE
_NO_FILE = HANDLE(-1).value

_kernel = ctypes.WinDLL("kernel32", use_last_error=True)


def _function(name: str, result: Any, *arguments: Any) -> Callable[..., Any]:
    function = _kernel[name]
    function.restype, function.argtypes = result, arguments
    return function


_create_file = _function("CreateFileW", HANDLE, LPCWSTR, DWORD, DWORD, LPVOID, DWORD, DWORD, HANDLE)
_create_event = _function("CreateEventW", HANDLE, LPVOID, BOOL, BOOL, LPCWSTR)
_open_event = _function("OpenEventW", HANDLE, DWORD, BOOL, LPCWSTR)
_set_event = _function("SetEvent", BOOL, HANDLE)
_wait = _function("WaitForSingleObject", DWORD, HANDLE, DWORD)
_close = _function("CloseHandle", BOOL, HANDLE)
_drives = _function("GetLogicalDrives", DWORD)
_console_users = _function("GetConsoleProcessList", DWORD, LPVOID, DWORD)


def _last_error(name: str) -> OSError:
    error = ctypes.WinError(ctypes.get_last_error())
    error.filename = name
    return error


def open_shared(path: str, flags: int) -> int:
    """Open a file so that it can be renamed or deleted meanwhile. It is never truncated."""
    access = _READ | _WRITE if flags & (os.O_WRONLY | os.O_RDWR) else _READ
    how = _CREATE_NEW if flags & os.O_EXCL else _OPEN_EXISTING
    if (handle := _create_file(path, access, _SHARE_ALL, None, how, 0, None)) == _NO_FILE:
        raise _last_error(path)
    return msvcrt.open_osfhandle(handle, os.O_NOINHERIT)


def is_in_use(path: str) -> bool:
    """Return whether some program has the file open, so that no other can be renamed over it."""
    if (handle := _create_file(path, _READ | _DELETE, 0, None, _OPEN_EXISTING, 0, None)) == _NO_FILE:
        return ctypes.get_last_error() == _SHARING_VIOLATION
    _close(handle)
    return False


def drive_letters() -> set[str]:
    taken = _drives()
    return {chr(ord("A") + bit) for bit in range(26) if taken >> bit & 1}


def has_own_console() -> bool:
    """Started from Explorer, a program gets a window that closes when it ends."""
    return bool(_console_users((DWORD * 2)(), 2) == 1)


class Event:
    """A flag that other processes find by its name. It goes when its last user closes it, or dies."""

    def __init__(self, name: str, is_new: bool) -> None:
        """Create or open the event, raising FileExistsError or FileNotFoundError as a file would."""
        self._handle = (
            _create_event(None, True, False, name) if is_new else _open_event(_MAY_SET, False, name)
        )
        if not self._handle or (is_new and ctypes.get_last_error() == _ALREADY_EXISTS):
            error = _last_error(name)
            _close(self._handle)
            raise error

    def __enter__(self) -> "Event":
        return self

    def __exit__(self, *_: object) -> None:
        _close(self._handle)

    def set(self) -> None:
        _set_event(self._handle)

    def wait(self, seconds: float) -> bool:
        """Wait until the event is set. Only the process that made it may."""
        return not _wait(self._handle, int(1000 * seconds))
