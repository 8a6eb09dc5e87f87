"""The work behind the commands, as functions of a snapshot."""
