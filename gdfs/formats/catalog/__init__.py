"""More of the registry's formats, by kind."""
