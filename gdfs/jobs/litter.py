"""The files that editors, file managers and sync tools leave behind, which belong to no mod."""

from fnmatch import fnmatchcase

from gdfs.core.names import Parts

# All are globs, in lower case.
_OF_EDITORS = """
    *~ *.sw[a-p] *.swx 4913 *.bak *.tmp *.temp *.orig *.part *.crdownload *.blend[0-9] *.blend[0-9][0-9]
    *.blend@ *.lock *.lck .~lock.* ~$* .#* #*# *.kate-swp .goutputstream-* .fuse_hidden* .nfs*
"""
_OF_FILE_MANAGERS = "thumbs.db desktop.ini .ds_store .directory ._* __macosx"
_OF_SYNC_TOOLS = """
    *conflicted?copy* *(case?conflict* *(selective?sync?conflict* *.sync-conflict-* *_conflict-[0-9]*
    *(sfconflict?* .syncthing.* .stfolder .stversions .dropbox*
"""
_TRASH = ".trash* $recycle.bin"


def is_litter(path: Parts) -> bool:
    return _matches(path, f"{_OF_EDITORS} {_OF_FILE_MANAGERS} {_OF_SYNC_TOOLS} {_TRASH}")


def is_file_managers(name: str) -> bool:
    """Return whether a file manager makes this file unasked, so that it is not worth a mention."""
    return _matches((name,), _OF_FILE_MANAGERS)


def is_in_trash(path: Parts) -> bool:
    return _matches(path[:1], _TRASH)


def _matches(path: Parts, globs: str) -> bool:
    return any(fnmatchcase(name.lower(), glob) for glob in globs.split() for name in path)
