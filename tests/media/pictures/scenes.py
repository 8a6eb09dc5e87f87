"""Kinds of picture that strain a palette in different ways."""

import numpy as np
from PIL import Image, ImageDraw


def gradient(width=128, height=128):
    x, y = np.meshgrid(np.linspace(0, 255, width), np.linspace(0, 255, height))
    return np.stack([x, y, (x + y) / 2, 0 * x + 255], axis=-1).astype(np.uint8)


def _clouds(random, side):
    """Noise at every scale, from about -1 to 1."""
    layers = (Image.fromarray(random.normal(size=(n, n)).astype(np.float32)) for n in (3, 6, 12, 32, side))
    return sum(
        np.asarray(layer.resize((side, side), Image.Resampling.BICUBIC)) * 0.4 * 0.6**n
        for n, layer in enumerate(layers)
    )


def photo(side=128, seed=1):
    random = np.random.default_rng(seed)
    light, warm, green = (_clouds(random, side) for _ in range(3))
    channels = [130 + 90 * light + 50 * warm, 115 + 90 * light + 30 * green, 100 + 80 * light - 50 * warm]
    return np.stack([*channels, 0 * light + 255], axis=-1).clip(0, 255).astype(np.uint8)


def flat_art(side=128, seed=2, background="white"):
    """Discs of a few colours, with smooth edges."""
    random = np.random.default_rng(seed)
    image = Image.new("RGBA", (4 * side, 4 * side), background)
    inks = random.integers(0, 256, (10, 3)).tolist()
    for n, (x, y, across) in enumerate(random.integers(0, [3 * side, 3 * side, 2 * side], (24, 3)).tolist()):
        ImageDraw.Draw(image).ellipse((x, y, x + across, y + across), tuple(inks[n % 10]))
    return np.array(image.resize((side, side), Image.Resampling.BOX))


def cut_out(side=128):
    return flat_art(side, seed=3, background=0)


def soft_alpha(side=128):
    """Opaque in the middle, and fading to clear."""
    pixels = photo(side, seed=4)
    distance = np.hypot(*np.meshgrid(*[np.linspace(-1, 1, side)] * 2))
    pixels[..., 3] = (400 * (1 - distance)).clip(0, 255)
    return pixels


SCENES = {scene.__name__: scene for scene in (gradient, photo, flat_art, cut_out, soft_alpha)}
