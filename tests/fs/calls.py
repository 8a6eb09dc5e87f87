"""What a program does to a file, as the calls that reach a FileSystem."""

from gdfs.fs.filesystem import FileSystem
from gdfs.game import Game
from gdfs.jobs import status
from gdfs.tree.location import locate
from gdfs.tree.lookup import Tree


def at(path):
    return tuple(path.split("/")) if path else ()


def read_all(handle):
    data, buffer = b"", memoryview(bytearray(128 * 1024))
    while count := handle.read_into(buffer, len(data)):
        data += buffer[:count]
    return data


class Program:
    """Paths are text here."""

    def __init__(self, source, *mods, writable=True, **options):
        self.game = Game(locate(source, Tree()), mods, writable=writable, **options)
        self.fs = FileSystem(self.game)
        self._whole = f".raw/{source.name}"

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.game.close()

    def exists(self, path):
        try:
            return bool(self.fs.stat(at(path)))
        except FileNotFoundError:
            return False

    def names(self, path):
        return list(self.fs.list(at(path)))

    def open(self, path, mode="r"):
        if mode == "w" and not self.exists(path):
            return self.fs.create(at(path))
        return self.fs.open(at(path), write=mode != "r", truncate=mode == "w")

    def read(self, path):
        with self.open(path) as file:
            return read_all(file)

    def write(self, path, data, offset=None):
        """With an offset, the rest of the file stays."""
        with self.open(path, "w" if offset is None else "r+") as file:
            file.write(offset or 0, memoryview(data))

    def rename(self, old, new):
        self.fs.rename(at(old), at(new))

    def remove(self, path):
        self.fs.remove(at(path))

    def revert(self, path):
        with self.game.edit() as change:
            change.revert(at(path))

    def files(self, path=""):
        found = {}
        for name, node in self.fs.list(at(path)).items():
            own = f"{path}/{name}".lstrip("/")
            found |= self.files(own) if node.is_folder else {own: self.read(own)}
        return found

    def image(self):
        return self.read(self._whole)

    def status(self):
        return {key: lines for key, lines in status.report(self.game.snapshot).items() if lines}
