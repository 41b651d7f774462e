"""The languages that ast-grep parses. Each is a `Grammar` in `tables/`, and the rest is common to all."""
