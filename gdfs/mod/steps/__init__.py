"""What a transaction can do to a mod. Each step is a function of a `Trial`."""
