"""Bounds on what a file may ask of gdfs. docs/tree.md compares them with real games."""

MIB = 1 << 20

MAX_DEPTH = 32  # containers and folders inside one another
MAX_PATH_DEPTH = 3 * MAX_DEPTH  # names in a path, since `.raw` and views add to each level
MAX_ENTRIES = 1 << 18  # slots in one container
MAX_OVERLAP = 16  # how many times over entries may claim the same bytes, over all levels
MAX_UNPACKED = 256 * MIB  # one compressed file
MAX_EXPANSION = 10_000  # unpacked bytes for each stored byte, over all levels
MAX_PICTURE_SIDE = 4096
MAX_TABLE_ROWS = 0xFFFF
MAX_SAVED_TABLE = 32 * MIB
MAX_ZIP_FILES = 1 << 18
MAX_ZIP_SIZE = 8192 * MIB  # all of a zip, unpacked
MAX_ZIP_MEMBER = MAX_UNPACKED  # one compressed file of a zip that is read in place
MAX_IMPORTED_FOR_ITS_GAPS = 64 * MIB  # a container that `import` stores whole although no entry differs
