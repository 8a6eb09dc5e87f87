"""Files that tools make beside the entries, such as swap files and backups. They are never packed."""

from gdfs.host import Parts
from gdfs.mod.disk import SCRATCH, Disk, ModFile
from gdfs.mod.draft import Draft


class Scratch:
    def __init__(self, disk: Disk) -> None:
        self._disk = disk
        self.files = {
            path: ModFile(disk.path((*SCRATCH, *path)), status) for path, status in disk.walk(SCRATCH)
        }

    def save(self, path: Parts, draft: Draft) -> ModFile:
        file = draft.as_file()
        if old := self.files.get(path):
            old.keep_open()
        self._disk.move_together([(draft.path, (*SCRATCH, *path))])
        file.path = self._disk.path((*SCRATCH, *path))
        self.files = self.files | {path: file}
        return file

    def remove(self, path: Parts) -> None:
        if old := self.files.get(path):
            old.keep_open()
            self._disk.remove((*SCRATCH, *path))
            self.files = {other: file for other, file in self.files.items() if other != path}
