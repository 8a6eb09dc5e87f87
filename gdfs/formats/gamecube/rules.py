"""What a GameCube cannot take."""

from collections.abc import Iterator

from gdfs.formats.findings import Finding, GameFile, Rule
from gdfs.formats.gamecube.disc import DISC_SIZE, GameCubeDisc


def fits_a_disc(image: GameFile) -> Iterator[Finding]:
    if isinstance(image.format, GameCubeDisc) and image.data.size > DISC_SIZE:
        yield image.warning(
            f"its {image.data.size:,} bytes outgrow a disc's {DISC_SIZE:,}, so a console may not load it; "
            "play it in an emulator, or delete files",
            key="size",
        )


RULES: list[Rule] = [fits_a_disc]
