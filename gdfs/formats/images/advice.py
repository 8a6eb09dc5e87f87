"""What to do with an image that gdfs does not open."""

DOLPHIN = "convert it with `dolphin-tool convert -f iso -i IMAGE -o game.iso`"
BY_MOUNTING = "copy its `.raw` file out of a mount"  # dolphin-tool refuses a CISO, which stores no length
BCHUNK = "convert it with `bchunk IMAGE.bin IMAGE.cue game`"
WII = "convert it to a folder with `wit extract IMAGE DIR`"
PACKED_WII = f"{DOLPHIN}, then to a folder with `wit extract game.iso DIR`"

# `extractraw` and `extractdvd` succeed on a CD too, but write sectors of 2,448 bytes, which make no ISO.
CHD_DVD = "convert it with `chdman extractraw -i IMAGE -o game.iso`"
CHD_CD = "convert it with `chdman extractcd -i IMAGE -o game.cue -ob game.bin`"
OLD_CHD = "update it with `chdman copy -i IMAGE -o new.chd`"
CHILD_CHD = "join them with `chdman copy -i IMAGE -ip PARENT -o whole.chd`"
