"""The warnings of one save of a .glb. What happens to many objects is said once, with a count."""

from collections.abc import Sequence
from typing import NamedTuple

from gdfs.media.models.points import extent
from gdfs.media.models.scene import Floats

MOST_NAMED = 3
LARGEST_RESIZING = 20  # times, either way; a mistake of units gives 39 or 100


class Loss(NamedTuple):
    """A kind of warning."""

    singular: str  # a template for a name and any details
    plural: str  # follows a count
    advice: str


DELETED = Loss(
    "{} is not in the file, so it is left with nothing to draw",
    "objects are not in the file, so they are left with nothing to draw",
    "if that is not meant, export every object",
)
INHERITED_WEIGHTS = Loss(
    "{}: vertices with no weights follow the bones of the nearest stored vertex",
    "objects have vertices with no weights, which follow the bones of the nearest stored vertex",
    "weight them to choose",
)
TOO_MANY_WEIGHTS = Loss(
    "{}: a vertex keeps only its {} heaviest weights",
    "objects have vertices that keep only their heaviest weights",
    "use Limit Total to choose them",
)


class Losses:
    def __init__(self) -> None:
        self._found: dict[str | Loss, dict[str, tuple[object, ...]]] = {}

    def add(self, warning: str) -> None:
        """Note a warning about the whole file."""
        self._found[warning] = {}

    def note(self, loss: Loss, name: str, *details: object) -> None:
        self._found.setdefault(loss, {})[name] = details

    def check_size(self, before: Sequence[Floats], after: Sequence[Floats]) -> None:
        """Note a model that has come back in other units, from the points of its parts."""
        stored, saved = extent(*before), extent(*after)
        if stored and saved and max(stored / saved, saved / stored) > LARGEST_RESIZING:
            change = f"{saved / stored:.0f} times" if saved > stored else f"1/{stored / saved:.0f} of"
            self.add(f"it is {change} the size that it was; check its scale and the units of the export")

    def lines(self) -> list[str]:
        return [loss if isinstance(loss, str) else _line(loss, cases) for loss, cases in self._found.items()]


def _line(loss: Loss, cases: dict[str, tuple[object, ...]]) -> str:
    if len(cases) > 1:
        return f"{len(cases)} {loss.plural} ({some_of(list(cases))}); {loss.advice}"
    ((name, details),) = cases.items()
    return f"{loss.singular.format(name, *details)}; {loss.advice}"


def some_of(names: Sequence[str]) -> str:
    return ", ".join(names[:MOST_NAMED]) + (", ..." if len(names) > MOST_NAMED else "")
