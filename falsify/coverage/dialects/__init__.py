"""A table for each language that ast-grep parses."""

from falsify.coverage.dialect import Dialect
from falsify.coverage.dialects import c, go, javascript, rust, shell

BY_NAME: dict[str, Dialect] = {
    "JavaScript": javascript.JAVASCRIPT,
    "TypeScript": javascript.TYPESCRIPT,
    "Go": go.GO,
    "Rust": rust.RUST,
    "C": c.C,
    "C++": c.C,
    "Shell": shell.SHELL,
}
"""By the name of the language's grammar."""
