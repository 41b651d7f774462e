"""Wording that every format and command shares.

A sentence is prose in which backtick spans, as `code` makes them, hold users' text.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import islice

from falsify.model import Edit
from falsify.model.forms import FORMS
from falsify.model.row import Site

# Controls, and characters that hide or reorder text. The joiners stay, because some scripts and emoji need them.
HIDDEN = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u061c\u200b\u200e\u200f\u2028-\u202e\u2060-\u2069\ud800-\udfff\ufeff\ufffe\uffff]"
)
_COMMIT = re.compile("[0-9a-f]{40}|[0-9a-f]{64}")
_TICKS = re.compile("`+")
SPAN = re.compile(r"(?<!`)(`+)(?!`)(.+?)(?<!`)\1(?!`)", re.DOTALL)

_SNIPPET_LENGTH = 48
_CODE_LENGTH = 120
_END_LENGTH = 50
_CONTEXT_LENGTH = 16
_LONGEST_WORD = 32
_COMPARISON = re.compile(r" (?:[=!]==?|[<>]=?|is not|not in|is|in) ")
_WITHIN_A_WORD = re.compile(r"(?<=\w)\w")
_MOST_EDITS = 3


def printable(text: str) -> str:
    """`text` with control characters written as Python escapes. Newlines and tabs are kept."""
    return text if text.isprintable() else HIDDEN.sub(lambda found: ascii(found[0])[1:-1], text)


def one_line(text: str) -> str:
    """As `printable`, with newlines and tabs written as escapes too."""
    return text if text.isprintable() else printable(text).replace("\n", "\\n").replace("\t", "\\t")


def preformatted(text: str) -> str:
    """Lines of code or output, made printable, without blank lines around them."""
    return printable(text.replace("\r\n", "\n")).strip("\n")


def shorten(text: str, length: int) -> str:
    """The start of `text`, cut between words."""
    return text if len(text) <= length else text[: _word_edge(text, length - 1, -1) or length - 1] + "…"


def shorten_sentence(sentence: str, length: int) -> str:
    """As `shorten`, but a backtick span stays a span, and keeps what `shorten_code` does."""
    if len(sentence) <= length:
        return sentence
    kept = ""
    for part, is_code in pieces(sentence):
        if len(kept) >= length:
            return kept + "…"
        if not is_code and len(kept + part) > length:
            return kept + shorten(part, max(length - len(kept), _LONGEST_WORD))
        kept += code(shorten_code(part)) if is_code else part
    return kept


def shorten_code(text: str) -> str:
    """Long code or a long message, cut between words to its two ends and the operands of its first comparisons."""
    if len(text) <= _CODE_LENGTH:
        return text
    comparisons = islice(_COMPARISON.finditer(text), 2)
    around = [(found.start() - _CONTEXT_LENGTH, found.end() + _CONTEXT_LENGTH) for found in comparisons]
    kept, at = "", 0
    for start, end in sorted([(0, _END_LENGTH), *around, (len(text) - _END_LENGTH, len(text))]):
        start, end = _word_edge(text, max(start, 0), -1), _word_edge(text, min(end, len(text)), 1)
        kept += f"…{text[start:end]}" if start > at + 3 else text[at:end]
        at = max(at, end)
    return kept


def _word_edge(text: str, at: int, step: int) -> int:
    """The nearest place from `at`, going by `step`, that is not within a word. It is `at` in a very long word."""
    places = range(at, at + step * _LONGEST_WORD, step)
    return next((place for place in places if not _WITHIN_A_WORD.match(text, place)), at)


def ends(text: str, lines: int = 40, length: int = 3000) -> str:
    """The start and the end of a long text, with a line that says how much is missing between them."""
    if len(text) <= length and text.count("\n") <= lines:
        return text
    start = "\n".join(text[: length // 3].split("\n")[: lines // 3])
    end = "\n".join(text[len(start) :][-length * 2 // 3 :].split("\n")[-lines * 2 // 3 :])
    missing = len(text) - len(start) - len(end)
    return f"{start}\n[… {missing:,} characters left out …]\n{end}" if missing > 40 else text


def plural(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def code(text: str) -> str:
    """A backtick span, on one line, that holds any text. No span can be empty, so empty text is shown as `""`."""
    text = one_line(text) or '""'
    fence = "`"
    if "`" in text:
        # The shortest fence that will do: GitHub's parser does not see one of more than 80 backticks.
        taken = set(_TICKS.findall(text))
        while fence in taken:
            fence += "`"
    if text[0] == "`" or text[-1] == "`" or _is_padded(text):
        text = f" {text} "
    return f"{fence}{text}{fence}"


def some(names: Sequence[str], most: int, length: int = 200) -> str:
    """The first few names, each in a span, and how many more there are."""
    shown = ", ".join(code(shorten(name, length)) for name in names[:most])
    return f"{shown} and {len(names) - most} more" if len(names) > most else shown


def pieces(sentence: str) -> Iterator[tuple[str, bool]]:
    """The parts of a sentence in order, each with whether it was a span. A backtick with no partner is prose."""
    at = 0
    for span in SPAN.finditer(sentence):
        if span.start() > at:
            yield sentence[at : span.start()], False
        yield span[2][1:-1] if _is_padded(span[2]) else span[2], True
        at = span.end()
    if at < len(sentence):
        yield sentence[at:], False


def _is_padded(text: str) -> bool:
    """Whether CommonMark would take a space off each end of a span that holds `text`."""
    return text[0] == " " == text[-1] and bool(text.strip(" "))


def describe_edits(edits: Sequence[Edit], sites: Sequence[Site] = (), label: str = "") -> str:
    """One line, such as: delete guard `not text` (`parser.py:31`). A `label` replaces all but the location."""
    phrases = [_describe(edit) for edit in edits[:_MOST_EDITS]]
    if len(edits) > _MOST_EDITS:
        phrases.append(f"and {len(edits) - _MOST_EDITS} more")
    places = [f"{_file_name(file)}:{line}" for file, line in dict.fromkeys((site.file, site.line) for site in sites)]
    places = places or [_file_name(file) for file in dict.fromkeys(edit.file for edit in edits) if file]
    where = some(places, 2)
    return ((label or "; ".join(phrases)) + (f" ({where})" if where else "")).lstrip()


def describe_change(old: str, new: str) -> str:
    """Two pieces of code on one line, as `old` → `new`. Long ones lose what they share, and keep where they differ."""
    return " → ".join(map(code, _around_difference(" ".join(old.split()), " ".join(new.split()))))


def _describe(edit: Edit) -> str:
    # Layout means nothing in a snippet of code, but may be the whole point of a text edit.
    args = [arg if edit.kind == "text" else " ".join(arg.split()) for arg in edit.args]
    if edit.kind == "revert":
        args = [arg[:7] if _COMMIT.fullmatch(arg) else arg for arg in args]
    shown = _around_difference(*args) if len(args) == 2 else map(shorten_code, args)
    spans = list(map(code, shown))
    phrase = FORMS[edit.kind].phrase
    if phrase.count("{}") != len(spans):  # a receipt that was edited by hand
        return " ".join([edit.kind, *spans])
    return phrase.format(*spans, scope=code(edit.scope) if edit.scope else "the file")


def _around_difference(old: str, new: str) -> list[str]:
    """Both snippets. If one is long, their common start and end are cut down to a little context."""
    if max(len(old), len(new)) <= _SNIPPET_LENGTH:
        return [old, new]
    start, end = (same - _CONTEXT_LENGTH if same > 1.5 * _CONTEXT_LENGTH else 0 for same in common_ends(old, new))
    start, end = _word_edge(old, start, -1), len(old) - _word_edge(old, len(old) - end, 1)
    return ["…" * (start > 0) + shorten_code(text[start : len(text) - end]) + "…" * (end > 0) for text in (old, new)]


def common_ends(old: str, new: str) -> tuple[int, int]:
    """How many characters two texts share at their start, and how many more at their end."""
    start = _common_start(old, new)
    return start, _common_start(old[start:][::-1], new[start:][::-1])


def _common_start(old: str, new: str) -> int:
    return next((at for at, (a, b) in enumerate(zip(old, new, strict=False)) if a != b), min(len(old), len(new)))


def _file_name(path: str) -> str:
    return path.rpartition("/")[2]
