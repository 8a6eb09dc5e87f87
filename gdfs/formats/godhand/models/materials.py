"""Which picture of the bank each saved material stands for. A picture that the bank lacks is added to it."""

from collections.abc import Collection, Iterable

from gdfs.core.errors import PackError
from gdfs.core.limits import MAX_PICTURE_SIDE
from gdfs.formats.godhand.bank import NAME_SIZE, with_new_picture
from gdfs.formats.godhand.models.layout import Tables, number_in, plain_name
from gdfs.formats.godhand.models.textures import NO_PICTURE, Texture, Textures, material_name
from gdfs.formats.ps2.tim import nearest_side
from gdfs.media.models import embedded
from gdfs.media.models.losses import Loss
from gdfs.media.models.matching import bare_name
from gdfs.media.models.primitives import SavedMaterial
from gdfs.media.models.reading import SavedObject, SavedScene, without_copy_number
from gdfs.media.pictures.painted import read_png, scaled

_NO_PICTURE = Loss(
    "{} has no picture, so it takes {}",
    "objects have no picture, so they take one of the model's",
    "use a material of the model, or one with an image",
)
_QUANTISED = Loss(
    "the new picture {} is cut down to 256 colours",
    "new pictures are cut down to 256 colours",
    "use no more to keep them exact",
)
_SCALED = Loss(
    "the new picture {} is scaled to {}x{}",
    "new pictures are scaled to a size that the game takes",
    "to choose, make each side a power of two from 8 to 512",
)


class Materials:
    """A saved file's materials. `textures` is the bank, with the pictures that have been added so far."""

    def __init__(
        self, model: Tables, textures: Textures, scene: SavedScene, of_stored_nodes: Iterable[SavedObject]
    ) -> None:
        self.textures = textures
        self._model, self._stored, self._scene = model, textures, scene
        self._on_stored_nodes = {part.material for saved in of_stored_nodes for part in saved.primitives}
        self._numbers: dict[int, int | None] = {}
        self._added: dict[bytes, int] = {}

    def numbers(self, saved: SavedObject, own: Collection[int], fallback: int) -> list[int]:
        """Return the picture of each primitive. `own` are those that the object's node has now."""
        found = []
        for index in (part.material for part in saved.primitives):
            if index is not None and index not in self._numbers:
                self._numbers[index] = self._number(saved.name, index, own)
            number = None if index is None else self._numbers[index]
            if number is None:
                self._scene.losses.note(_NO_PICTURE, saved.name, material_name(fallback))
            found.append(fallback if number is None else number)
        return found

    def _number(self, name: str, index: int, own: Collection[int]) -> int | None:
        material = self._scene.materials[index]
        named = number_in(material.name, "tex")
        copied = self._stored.number_of(without_copy_number(material.picture_name))
        if material.picture and copied is None and self._is_foreign(index, material.picture, named):
            picture = bytes(material.picture)
            if picture not in self._added:
                self._added[picture] = self._place(name, material, picture, own)
            return self._added[picture]
        number = copied if named is None else named
        if number is None:
            return None
        self._check(name, material.name, number)
        if texture := self._stored.get(number if copied is None else copied):
            self._note_repainted(material, texture)
        return number

    def _note_repainted(self, material: SavedMaterial, texture: Texture) -> None:
        embedded.note_repainted(material, embedded.Original(texture.path, texture.png()), self._scene.losses)

    def _is_foreign(self, index: int, picture: memoryview, named: int | None) -> bool:
        """Return whether a picture is a material's own, as another character's is whatever it is called."""
        if not self._stored.numbers():
            return False
        if named is None or not (texture := self._stored.get(named)):
            return True
        is_from_elsewhere = embedded.is_marked(picture) or index not in self._on_stored_nodes
        return is_from_elsewhere and not embedded.looks_the_same(picture, texture.png())

    def _check(self, name: str, material: str, number: int) -> None:
        last = max(self._stored.numbers(), default=NO_PICTURE)
        is_known = number in self._model.textures or (number == NO_PICTURE and self._model.is_room)
        if number > last and not is_known:
            raise PackError(
                f"{name} uses {material}, but the limit is {material_name(last)}, the last of the bank"
            )

    def _place(self, name: str, material: SavedMaterial, picture: bytes, own: Collection[int]) -> int:
        """Return the number of a material's own picture, and add it unless an earlier save has."""
        label = without_copy_number(material.picture_name or material.name)
        stem = plain_name(bare_name(label).partition(".")[0])[:NAME_SIZE]
        try:
            painted = read_png(embedded.as_png(picture), _check_size)
            height, width = map(nearest_side, painted.values.shape)
            if is_scaled := (height, width) != painted.values.shape:
                painted = scaled(painted, width, height)
            number, packed = with_new_picture(self.textures.data, stem, painted)
        except PackError as error:
            raise PackError(
                f'the picture "{label}" of {name} cannot join {self._stored.name}: {error}'
            ) from None
        grown = Textures(self._stored.name, packed.data)
        if (twin := grown.first_like(number)) != number:
            return twin
        for earlier in own:  # it has been painted since, in the bank or in the .glb
            if (texture := self._stored.get(earlier)) and texture.name == f"{earlier:03}_{stem}":
                self._note_repainted(material, texture)
                return earlier
        self.textures = grown
        if is_scaled:
            self._scene.losses.note(_SCALED, f"{number:03}_{stem}.png", width, height)
        elif packed.warnings:
            self._scene.losses.note(_QUANTISED, f"{number:03}_{stem}.png")
        return number


def _check_size(width: int, height: int) -> None:
    if max(width, height) > MAX_PICTURE_SIDE:
        raise PackError(f"it is {width}x{height}, and the limit is {MAX_PICTURE_SIDE} pixels a side")
