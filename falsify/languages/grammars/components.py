"""Vue and Svelte files: their scripts are code, and each other line is a statement that no edit looks into."""

import re

from falsify.languages.grammars.tree import Node

_SCRIPT = re.compile(
    r"""<!--.*?-->|<script(?P<attributes>(?:\s(?:"[^"]*"|'[^']*'|[^"'>])*)?)>(?P<code>.*?)</script\s*>""", re.DOTALL
)


def _scripts(text: str) -> list[tuple[int, int]]:
    found = (each for each in _SCRIPT.finditer(text) if each["code"] is not None and "json" not in each["attributes"])
    return [each.span("code") for each in found]


def _markup(text: str) -> list[tuple[int, int]]:
    edges = [0, *(edge for span in _scripts(text) for edge in span), len(text)]
    return list(zip(edges[::2], edges[1::2], strict=True))


def only_scripts(text: str) -> str:
    """A text of the same length, with newlines in place of the markup."""
    scripts = [*_scripts(text), (0, 0)]
    return "".join(
        "\n" * (end - start) + text[slice(*code)] for (start, end), code in zip(_markup(text), scripts, strict=True)
    )


def add_markup(root: Node) -> None:
    """Puts a node for each line of markup among a file's statements, so that a change to one is seen."""
    line = re.compile(r"\S(?:[^\r\n]*\S)?")
    lines = [
        Node("markup", *found.span(), root.whole)
        for span in _markup(root.whole)
        for found in line.finditer(root.whole, *span)
        if not re.fullmatch(r"<!--(?:(?!-->).)*-->", found[0])
    ]
    root.adopt(sorted([*root.children, *lines], key=lambda node: node.start))
