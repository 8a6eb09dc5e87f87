import sys

from gdfs.cli import main

sys.exit(main())
