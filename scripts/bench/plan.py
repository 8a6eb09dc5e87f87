"""Which measures make each table, and how often each runs."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from scripts.bench import assets, edits, images, others, packs, sharing, walks
from scripts.bench.subjects import BINDINGS, Rows

DEFAULT = BINDINGS[:1]  # where nothing is mounted, the binding does little of the work, or only libfuse 3 can


class Measure(NamedTuple):
    one_round: Callable[[Path, str], Rows]  # takes the work folder and a binding
    bindings: Sequence[str] = BINDINGS
    is_slow: bool = False  # so it gets one round

    @property
    def name(self) -> str:
        return self.one_round.__name__


TABLES = {
    "scale": [
        Measure(others.first_entry),
        Measure(others.bytes_read, DEFAULT),
        Measure(others.ten_times_the_entries, DEFAULT, is_slow=True),
        Measure(walks.loose_dats),
        Measure(others.listing_while_busy),
    ],
    "mods": [
        Measure(edits.one_save),
        Measure(edits.copy_in, DEFAULT),
        Measure(edits.second_time, DEFAULT),
        Measure(edits.raw_during_saves),
        Measure(edits.idle, DEFAULT, is_slow=True),
        Measure(edits.few_descriptors, is_slow=True),
        Measure(packs.mount_pack, DEFAULT, is_slow=True),
        Measure(packs.checkout, is_slow=True),
    ],
    "views": [
        Measure(walks.walk_with_views, DEFAULT),
        Measure(walks.full_walk, DEFAULT, is_slow=True),
        Measure(others.picture),
        Measure(assets.gene, DEFAULT),
        Measure(assets.link, DEFAULT),
        Measure(assets.adx, DEFAULT),
        Measure(assets.dialogue, DEFAULT),
    ],
    "commands": [
        Measure(others.save_and_build, DEFAULT),
        Measure(others.extract, DEFAULT),
        Measure(sharing.diff, DEFAULT),
        Measure(sharing.patch, DEFAULT, is_slow=True),
    ],
    "compressed": [Measure(images.images, DEFAULT, is_slow=True)],
}
