"""Keeping the host's files open."""

from gdfs.core.hostfile import HostFile, QuietFile


def test_a_read_just_as_its_holder_lets_go(tmp_path, monkeypatch):
    """Closing lets other threads run."""
    (path := tmp_path / "file").write_bytes(b"bytes")
    file, seen = HostFile(str(path), path.stat()), []
    held = file.hold()
    HostFile.let_all_close()

    def closing(opened):
        monkeypatch.undo()
        opened.close()
        seen.append(file.read(0, 5))

    monkeypatch.setattr(QuietFile, "__del__", closing)
    del held
    assert seen == [b"bytes"]
