"""One module for each family of languages: its kinds of node, and its idioms."""
