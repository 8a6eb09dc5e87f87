"""What a room's DAT holds: tables of enemies, objects, areas and doors, its text, and the view of it all."""
