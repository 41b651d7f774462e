"""`text`: literal text, in any file."""

import re

from falsify.languages.choosing import not_found, pick, quoted, unchanged, where
from falsify.languages.language import required
from falsify.languages.model import BadSnippet, Span
from falsify.languages.source import NEWLINE, Source
from falsify.languages.splices import Splice
from falsify.languages.workspace import Workspace
from falsify.model import Edit

_ANY_ENDING = r"(?:\r\n|(?<!\r)\n|\r(?!\n))"


def check(edit: Edit) -> None:
    if not edit.args[0]:
        raise BadSnippet("`text.from` is empty, and takes the text to find.")


def _regions(edit: Edit, source: Source) -> list[Span]:
    if edit.scope is None:
        return [(0, len(source.text))]
    lines = [[source.line_at(offset) for offset in span] for span in required(source).definitions(source, edit.scope)]
    return [(source.line_start(first), source.line_start(last + 1)) for first, last in lines]


def spans(edit: Edit, source: Source) -> list[Span]:
    """Matches that overlap all count, since `aa` in `aaa` is ambiguous. Under "all" they cannot all be taken."""
    pattern = re.compile(_ANY_ENDING.join(map(re.escape, re.split(r"\r?\n", edit.args[0]))))
    found = []
    for start, end in _regions(edit, source):
        while match := pattern.search(source.text, start, end):
            found.append(match.span())
            start = match.end() if edit.occurrence == "all" else match.start() + 1
    return found


def apply(edit: Edit, workspace: Workspace) -> None:
    draft = workspace.parsed(edit) if edit.scope else workspace.target(edit)
    source = draft.source
    old, new = edit.args
    what = quoted(old) if old.strip() else f"`{old!r}`"
    found = spans(edit, source)
    if not found:
        height = old.strip().count("\n") + 1
        lines = [
            line
            for start, end in _regions(edit, source)
            for line in range(source.line_at(start), source.line_at(end) + 1)
        ]
        near = [(source.line_start(line), source.line_start(line + height)) for line in lines]
        raise not_found(source, f"The text {what} is not in {where(edit)}.", old, near)

    splices = []
    for start, end in pick(edit, source, what, found, lambda span: span[0]):
        ending = NEWLINE.search(source.text, start)
        splices.append(Splice(start, end, (ending[0] if ending else source.newline).join(re.split(r"\r?\n", new))))
    if all(source.text[splice.start : splice.end] == splice.text for splice in splices):
        raise unchanged(edit, "`from` and `to` are the same")
    draft.literal = True
    draft.apply(splices)
