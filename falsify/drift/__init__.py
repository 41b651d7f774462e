"""Following code and tests from where a spec last fitted, and proving the spec that results."""
