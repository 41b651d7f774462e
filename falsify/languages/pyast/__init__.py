"""Python's syntax trees: parsing, printing, walking and comparing them. `Source` and `python/` build on this."""
