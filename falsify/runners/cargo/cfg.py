"""Evaluating the predicate of a `#[cfg(...)]` attribute."""

import re
from collections.abc import Iterator, Set

_TOKEN = re.compile(r'\w+(?:\s*=\s*"(?:[^"\\]|\\.)*")?|[()]')
_COMMENT = re.compile(r"/\*.*?\*/")


def holds(attribute: str, options: Set[str]) -> bool:
    """Whether a build with or without `test` keeps the code. `options` are as `rustc --print cfg` spells them."""
    tokens = [re.sub(r"\s*=\s*", "=", token, count=1) for token in _TOKEN.findall(_COMMENT.sub("", attribute))]
    return any(all(_values(iter(tokens), {*options, *more, "true"})) for more in ((), ("test",)))


def features_in(attribute: str) -> set[str]:
    """The features that a predicate asks for, and not those that it only rules out."""
    return set(re.findall(r'(?<!not\()feature\s*=\s*"([^"]+)"', attribute))


def _values(tokens: Iterator[str], options: Set[str]) -> list[bool]:
    """The value of each predicate in a list, up to its closing bracket."""
    values: list[bool] = []
    name = ""
    for token in tokens:
        if token == ")":
            break
        if token == "(":
            inner = _values(tokens, options)
            values[-1:] = [any(inner) if name == "any" else not any(inner) if name == "not" else all(inner)]
        else:
            name = token
            values.append(token in options)
    return values
