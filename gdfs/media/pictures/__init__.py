"""What the picture formats share. Only `png` is free of NumPy and Pillow; import the rest late."""
