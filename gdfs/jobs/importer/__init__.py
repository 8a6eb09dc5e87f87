"""Turning a mod that was made some other way into edits: what it is, where it belongs, and what to store."""
