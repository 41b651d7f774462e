"""The table of edits: how each is written in a spec and on a command line, and how a report words it.

What an edit does is in the module of the same name in `languages/kinds/`.
"""

from typing import Literal, NamedTuple

EditKind = Literal["delete_guard", "reroute", "replace", "delete", "unwrap", "swap", "stub", "revert", "text", "patch"]


class Form(NamedTuple):
    shape: Literal["one", "pair", "from-to", "literal from-to"]
    values: tuple[str, ...]
    """What `falsify add` calls its values. With none, it has no flag."""
    phrase: str
    """For a report. Each `{}` is a value, and `{scope}` is what `in` names."""
    job: str
    """For `--help`, and for an editor by way of the JSON Schema."""


FORMS: dict[EditKind, Form] = {
    "delete_guard": Form(
        "one", ("COND",), "delete guard {}", "remove the `if`, `elif`, `assert` or filter that has this condition"
    ),
    "reroute": Form(
        "from-to", ("FROM", "TO"), "reroute {} → {}", "point one use of a name at another, which may be `pkg.mod:Name`"
    ),
    "replace": Form(
        "from-to", ("FROM", "TO"), "replace {} → {}", "replace an expression, statements, an argument or an item"
    ),
    "delete": Form("one", ("CODE",), "delete {}", "remove statements, a decorator, an item, an operand or a handler"),
    "unwrap": Form(
        "one", ("HEADER",), "unwrap {}", "keep only the body of a `with`, `if` or `try` (give its `except`)"
    ),
    "swap": Form("pair", ("A", "B"), "swap {} and {}", "exchange two statements or expressions"),
    "stub": Form("one", ("VALUE",), "stub {scope} to return {}", "make the function return this at once"),
    "revert": Form("one", ("REV",), "revert {scope} to {}", "take the def, or else the file, from a git revision"),
    "text": Form("literal from-to", ("FROM", "TO"), "replace text {} → {}", "replace literal text, in any file"),
    "patch": Form("one", (), "patch {}", "apply this unified diff, whose path starts at the spec's folder"),
}
