"""The mutants that falsify generates for Python files."""
