"""Which measures make each table, and how often each runs."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from scripts.bench import assets, commands, edits, images, packs, sharing, walks
from scripts.bench.subjects import Rows


class Measure(NamedTuple):
    one_round: Callable[[Path, str], Rows]  # takes the work folder and a binding
    is_slow: bool = False  # so it gets one round
    is_headline: bool = True  # the others run only with --full, or by name

    @property
    def name(self) -> str:
        return self.one_round.__name__


TABLES = {
    "mods": [
        Measure(edits.one_save),
        Measure(edits.copy_in, is_slow=True),
        Measure(edits.stacked_mods, is_slow=True),
        Measure(packs.mount_pack, is_slow=True),
        Measure(edits.second_time, is_headline=False),
        Measure(edits.large_mod_memory, is_slow=True, is_headline=False),
    ],
    "commands": [
        Measure(commands.start),
        Measure(commands.save_and_build),
        Measure(commands.extract, is_headline=False),
        Measure(sharing.diff, is_headline=False),
        Measure(sharing.patch, is_slow=True, is_headline=False),
        Measure(images.images, is_slow=True, is_headline=False),
    ],
    "views": [
        Measure(assets.gene, is_slow=True),
        Measure(assets.link, is_slow=True),
        Measure(assets.adx, is_headline=False),
        Measure(assets.dialogue, is_headline=False),
        Measure(walks.full_walk, is_slow=True, is_headline=False),
    ],
}
