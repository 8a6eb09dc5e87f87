"""What every layer stands on: lazy bytes, safe names, errors and limits."""
