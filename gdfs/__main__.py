import sys

if not (sys.flags.isolated or getattr(sys.flags, "safe_path", False)):
    del sys.path[0]  # the current folder, which may be a stranger's mod

from gdfs.cli import main

sys.exit(main())
