"""Telling a message for people from a value that code acts on, in any language."""

import re

MESSAGE_KEYS = frozenset({"description", "detail", "help", "hint", "message", "msg", "reason"})
"""The keywords under which an exception takes its message."""

_WORD = re.compile(r"(?<![\w/=.-])[^\W\d_]{2,}(?![\w/=-])")
_UNSPACED_SCRIPT = re.compile("[\u0e00-\u0e7f\u3040-\u30ff\u4e00-\u9fff]{2}")


def is_prose(text: str) -> bool:
    """Whether it has a word and something more. A code such as `not-found`, a path or a URL is not prose."""
    return (len(text.split()) > 1 and _WORD.search(text) is not None) or _UNSPACED_SCRIPT.search(text) is not None
