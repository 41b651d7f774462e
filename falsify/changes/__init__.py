"""What differs between two versions of a project: its files, and the statements in them."""
