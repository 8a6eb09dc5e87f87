"""Plain pictures, tables, models and sound, to and from files that ordinary programs open."""
