"""Files that are open for writing: saved when they are closed, unless an exception ends their `with`."""

import io
from collections.abc import Callable


class Saving(io.BytesIO):
    def __init__(self, save: Callable[[bytes], object], content: bytes) -> None:
        super().__init__(content)
        self.save: Callable[[bytes], object] | None = save

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        self.save = None if kind else self.save
        self.close()

    def __del__(self) -> None:
        self.close()

    def close(self) -> None:
        save, self.save = self.save, None
        try:
            if save:
                save(self.getvalue())
        finally:
            super().close()


class Text(io.TextIOWrapper):
    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if kind and isinstance(self.buffer, Saving):
            self.buffer.save = None
        self.close()
