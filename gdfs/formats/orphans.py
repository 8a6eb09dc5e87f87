"""Orphans: added files that are named like the view of a file that is not there."""

from collections.abc import Iterable

from gdfs.core.errors import PackError

UNNAMED = ".bin"  # the suffix of an entry whose container does not say what it is


def source_name(name: str, source_suffixes: Iterable[str], view_suffix: str) -> str | None:
    """Return the name of the file that `name` would be a view of, if that has one of these suffixes."""
    is_view = name.lower().endswith(tuple(suffix + view_suffix for suffix in source_suffixes))
    return name[: -len(view_suffix)] if is_view else None


def folder_source_name(name: str) -> str | None:
    """Return the name of the file whose views a folder of this name would hold, as `a.bdl.d` does."""
    return name[:-2] if name.endswith(".d") and "." in name[:-2] else None


def refuse_orphan(name: str, source_suffixes: Iterable[str], view_suffix: str) -> None:
    """Refuse a view from which gdfs cannot make a file, since the game could not read the view itself."""
    if source := source_name(name, source_suffixes, view_suffix):
        raise PackError(
            f"the game could not read it, and gdfs cannot make {source} from it; "
            f"add {source} itself, for instance as a copy of another such file"
        )
