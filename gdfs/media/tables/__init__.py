"""What the table formats share: rows as CSV and JSON, and back."""
