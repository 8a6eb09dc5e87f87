"""The warnings of one save of a .glb. What happens to many objects is said once, with a count."""

from collections.abc import Sequence

from gdfs.media.models.points import extent
from gdfs.media.models.scene import Floats

MOST_NAMED = 3
LARGEST_RESIZING = 20  # times, either way; a mistake of units gives 39 or 100


class Losses:
    def __init__(self) -> None:
        self._groups: dict[str, dict[str, str]] = {}

    def add(self, warning: str) -> None:
        self._groups[warning] = {"": warning}

    def of(self, name: str, singular: str, plural: str) -> None:
        """Note a loss. `singular` follows the name if it is the only one, and `plural` follows a count."""
        self._groups.setdefault(plural, {})[name] = name + singular

    def check_size(self, before: Sequence[Floats], after: Sequence[Floats]) -> None:
        """Note a model that has come back in other units, from the points of its parts."""
        stored, saved = extent(*before), extent(*after)
        if stored and saved and max(stored / saved, saved / stored) > LARGEST_RESIZING:
            change = f"{saved / stored:.0f} times" if saved > stored else f"1/{stored / saved:.0f} of"
            self.add(f"it is {change} the size that it was; check its scale and the units of the export")

    def lines(self) -> list[str]:
        return [
            f"{len(group)} {plural} ({some_of(list(group))})"
            if len(group) > 1
            else next(iter(group.values()))
            for plural, group in self._groups.items()
        ]


def some_of(names: Sequence[str]) -> str:
    return ", ".join(names[:MOST_NAMED]) + (", ..." if len(names) > MOST_NAMED else "")
