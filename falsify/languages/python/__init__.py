"""Structural edits of Python. `ast` finds the code, and libcst rewrites it."""
