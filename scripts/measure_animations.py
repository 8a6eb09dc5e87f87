"""Measure how near, how small and how fast animations are saved: python -m scripts.measure_animations

Each invented animation is saved over a short one, so that every track is fitted anew.
"""

import time
from collections.abc import Callable, Sequence
from random import Random

import numpy as np

from gdfs.core.blob import Blob
from gdfs.media.models.scene import Floats
from scripts.bench.models import hero
from tests.formats.gamecube.j3d import animating
from tests.formats.godhand import invented_motions
from tests.formats.godhand.modelling import Subject

Refit = Callable[[int, int], tuple[Floats, int, int, float]]  # errors, both sizes and the CPU time
LENGTHS = [14 + n % 20 * 9 // 2 for n in range(60)]


def report(title: str, refit: Refit, millimetres: float, lengths: Sequence[int] = LENGTHS) -> None:
    errors, old, new, _ = zip(*(refit(seed, frames) for seed, frames in enumerate(lengths)), strict=True)
    median, most, worst = millimetres * np.percentile(np.concatenate(errors), [50, 99, 100])
    print(f"{title}, {len(lengths)} of {min(lengths)} to {max(lengths)} frames")
    print(f"  bones stray by: median {median:.1f} mm, 99% within {most:.1f}, worst {worst:.1f}")
    print(f"  size: {sum(new) / sum(old):.0%} of the original; {np.greater(new, old).sum()} grow")
    print(f"  60 frames: {np.median([refit(seed, 60)[3] for seed in range(5)]):.2f} s of CPU")


def main() -> None:
    report("MOT", invented_motions.refit, 1000)
    report("BCK", animating.refit, 10)
    view = Subject(hero(Random(1))).views["animated.glb"]
    file, start = Blob.of(view.render().read()), time.process_time()
    view.apply(file)
    print(f"animated.glb of 206 motions, untouched: {time.process_time() - start:.1f} s of CPU")


if __name__ == "__main__":
    main()
