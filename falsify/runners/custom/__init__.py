"""A runner that the user describes in a `[runner]` table."""
