"""What gdfs.exe runs."""

import sys

from gdfs.core import workers

if sys.argv[1:] == [workers.FLAG]:
    workers.main()
else:
    from gdfs.cli.desktop import main

    sys.exit(main(sys.argv[1:]))
