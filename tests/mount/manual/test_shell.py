"""The runner of the examples."""

import pytest

from tests.mount.manual.support import GOD_HAND


@pytest.mark.parametrize("ending", ["false", "cd mnt; sleep 100"], ids=["fails", "hangs"])
def test_an_example_that_goes_wrong_leaves_no_mount(shell, mount, ending):
    shell.write_demo()
    shell.run(f"gdfs mount {GOD_HAND} mnt")
    mount.used.clear()
    with pytest.raises(AssertionError):
        shell.run(ending, timeout=0.3)
    assert shell.mounted() == [shell.mnt]
    mount.clean_up()
    assert shell.mounted() == []
