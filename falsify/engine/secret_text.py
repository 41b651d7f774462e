"""Finding the parts of secret values in text, however they were shortened, wrapped or escaped.

Texts are compared by their *letters*: what is left in lower case once ASCII punctuation and spaces are dropped. So
quotes, backslashes and line breaks make no difference. Escapes that add letters are learnt with each value.
"""

import base64
import html
import json
import re
import string
from collections.abc import Callable, Iterator
from urllib.parse import quote, unquote

PART = 6
"""This many letters in a row, from anywhere in a value, are a part of it."""
_EDGE = 3
"""Next to an ellipsis, this many from the start or the end of a value are."""
_RUNS_OF_ONE_DIGIT = frozenset(digit * PART for digit in string.digits)
"""These are no parts. Round numbers and timings are full of them, and they tell nothing."""
_PUBLIC_WINDOW = 10
_INDEXED_LETTERS = 500_000
"""An index takes about 100 bytes a letter. Beyond this, large texts are searched for whole words."""
_SMALL_LETTERS = 4000

_DROPPED = bytes(code for code in range(128) if not chr(code).isalnum())
_LOWER = bytes.maketrans(string.ascii_uppercase.encode(), string.ascii_lowercase.encode())
_COLOUR = r"\x1b\[[\d;]*m"
_LETTER_RUN = re.compile(rf"{_COLOUR}|([A-Za-z0-9\x80-\U0010ffff]+)")
_EACH_PART = re.compile(rf"(?=(.{{{PART}}}))", re.DOTALL)
_ELLIPSIS = re.compile(r"\.\.\.|…")
_WORD = re.compile(r"[^\W_]+")
_LONG_WORD = re.compile(r"[^\W_]{8,}")
_JOINT = re.compile(r"::|[/\n\[\]]")
"""Reports join public names with these."""
_ESCAPES: tuple[Callable[[str], str], ...] = (
    str,
    str.upper,
    str.lower,
    repr,
    ascii,
    json.dumps,
    unquote,
    html.escape,
    lambda text: html.escape(text).replace("&#x27;", "&apos;"),
    lambda text: html.escape(text, quote=False),
    lambda text: json.dumps(text, ensure_ascii=False),
    lambda text: re.sub("[<>&]", lambda found: f"u{ord(found[0]):04x}", json.dumps(text, ensure_ascii=False)),  # Go
    lambda text: repr(_encode(text))[1:],
    lambda text: quote(_encode(text), safe=""),
    lambda text: quote(_encode(text)),
)
_BYTE_LISTS = ("{:02x}", "0x{:02x}", "{}")
"""How Node.js, Go and Rust print each byte of a buffer."""


def letters_of(data: bytes) -> bytes:
    return data.translate(_LOWER, _DROPPED)


def _encode(text: str) -> bytes:
    return text.encode(errors="surrogatepass")


def _letters(text: str) -> str:
    return letters_of(_encode(re.sub(_COLOUR, "", text))).decode(errors="surrogatepass")


def _forms(text: str) -> set[str]:
    return {escape(text) for escape in _ESCAPES}


class SecretText:
    """Values, each with the label that takes its place. `is_public(letters, label)` spares text that all may see."""

    def __init__(self, is_public: Callable[[bytes, str], bool]) -> None:
        self._is_public = is_public
        self._parts: dict[str, str] = {}
        """The label of each part."""
        self._starts: dict[str, str] = {}
        self._ends: dict[str, str] = {}
        """The first and the last part of each value, by their shorter forms."""
        self._words: dict[str, str] = {}
        self._large: list[tuple[bytes, str]] = []
        self._labels: set[str] = set()
        self._patterns: tuple[re.Pattern[str], re.Pattern[str]] | None = None
        self._hidden: dict[str, str] = {}

    def add_value(self, value: str, label: str) -> None:
        """Hide this value. One that is too short to have parts is hidden where it stands as a word."""
        self.add_text(value, label)
        if len(value) > _SMALL_LETTERS:
            return
        for escaped in _forms(value):
            letters = _letters(escaped)
            if len(letters) < PART or len(set(letters)) == 1:
                self._words.setdefault(escaped.strip("'\"") or value, label)
                continue
            for size in range(_EDGE, PART):
                self._starts.setdefault(letters[:size], letters[:PART])
                self._ends.setdefault(letters[-size:], letters[-PART:])
        if len(data := _encode(value)) >= PART:
            for skipped in range(3):  # as within a longer text, such as a header for basic authentication
                self._index(_letters(base64.b64encode(data[skipped:]).decode()), label)

    def add_as_bytes(self, value: str, label: str) -> None:
        """Hide this value where it is printed as a list of numbers. Other numbers may match, so it suits few values."""
        self._start_label(label)
        for form in _BYTE_LISTS:
            self._index("".join(map(form.format, _encode(value))), label)

    def add_text(self, text: str, label: str) -> None:
        """Hide every part of this text."""
        if len(text) > _SMALL_LETTERS and len(text) + len(self._parts) > _INDEXED_LETTERS:
            self.add_words(text, label)
            return
        self._start_label(label)
        # An escape in a long ASCII text changes only the few parts around it, which is not worth another index.
        is_plain = len(text) > _SMALL_LETTERS and text.isascii()
        for letters in [_letters(text)] if is_plain else set(map(_letters, _forms(text))):
            self._index(letters, label)

    def add_words(self, text: str, label: str) -> None:
        """Hide each long word whose letters this text has."""
        self._start_label(label)
        self._large.append((letters_of(_encode(text)), label))

    def _start_label(self, label: str) -> None:
        self._labels.add(label)
        self._patterns, self._hidden = None, {}

    def _index(self, letters: str, label: str) -> None:
        parts = set(_EACH_PART.findall(letters)).difference(self._parts, _RUNS_OF_ONE_DIGIT)
        self._parts.update(dict.fromkeys(parts, label))

    def hide(self, text: str) -> str:
        """The text with a label in place of each part of a value. Labels that it has already stay as they are."""
        if text not in self._hidden:
            labels, words = self._patterns = self._patterns or self._compile()
            pieces = labels.split(text)
            pieces[::2] = [self._replace(piece, words) for piece in pieces[::2]]
            self._hidden[text] = "".join(pieces)
        return self._hidden[text]

    def as_pattern(self, text: str) -> str:
        """The text with `*` in place of each part of a value."""
        hidden = self.hide(text)
        return text if hidden == text or not self._patterns else self._patterns[0].sub("*", hidden)

    def _compile(self) -> tuple[re.Pattern[str], re.Pattern[str]]:
        labels, words = (
            "|".join(map(re.escape, sorted(texts, key=len, reverse=True))) or "(?!)"
            for texts in (self._labels, self._words)
        )
        return re.compile(rf"({labels})(?!\w)"), re.compile(rf"(?<![^\W_])(?:{words})(?![^\W_])")

    def _replace(self, text: str, words: re.Pattern[str]) -> str:
        spans = [*self._find_parts(text), *self._find_edges(text)]
        found = [(word, self._words[word[0]]) for word in words.finditer(text)]
        if self._large:
            found += [(word, label) for word in _LONG_WORD.finditer(text) if (label := self._in_large(word[0]))]
        spans += [(*word.span(), label) for word, label in found if not self._is_public_text(word[0], label)]
        pieces, done = [], 0
        for start, end, label in sorted(spans):
            if start >= done:
                pieces += [text[done:start], label]
            done = max(done, end)
        return "".join([*pieces, text[done:]])

    def _find_parts(self, text: str) -> Iterator[tuple[int, int, str]]:
        letters = _letters(text)
        parts = _EACH_PART.findall(letters)
        if self._parts.keys().isdisjoint(parts):
            return
        runs: list[list[int]] = []
        for place in (place for place, part in enumerate(parts) if part in self._parts):
            if runs and place < runs[-1][1]:
                runs[-1][1] = place + PART
            else:
                runs.append([place, place + PART])
        offsets = _offsets(text)
        for first, last in runs:
            start, end, label = offsets[first], offsets[last - 1] + 1, self._parts[parts[first]]
            if not self._is_public_text(text[start:end], label):
                yield start, end, label

    def _find_edges(self, text: str) -> Iterator[tuple[int, int, str]]:
        """What a runner has left of a value on either side of an ellipsis, where that is less than a part."""
        for ellipsis in _ELLIPSIS.finditer(text):
            left, right = ellipsis.span()
            before = [(word.start(), left) for word in _WORD.finditer(text, max(0, left - 2 * PART), left)]
            after = [(right, word.end()) for word in _WORD.finditer(text, right, right + 2 * PART)]
            for spans, known in ((before, self._starts), (after, self._ends)):
                for start, end in spans:
                    part = known.get(_letters(text[start:end]), "")
                    if part in self._parts and not self._is_public_text(part, self._parts[part]):
                        yield start, end, self._parts[part]

    def _in_large(self, word: str) -> str:
        """The label of a large text that has this word, if one does."""
        letters = _encode(_letters(word))
        if self._is_public(letters, ""):
            return ""
        return next((label for text, label in self._large if letters in text), "")

    def _is_public_text(self, text: str, label: str) -> bool:
        """Whether a match is made of public text, so that it is to stay."""
        names = [letters for name in _JOINT.split(text) if (letters := _encode(_letters(name)))]
        return bool(names) and all(
            self._is_public(name, label)
            or all(
                self._is_public(name[start : start + _PUBLIC_WINDOW], label)
                for start in range(max(1, len(name) - _PUBLIC_WINDOW + 1))
            )
            for name in names
        )


def _offsets(text: str) -> list[int]:
    """Where in the text each of its letters is."""
    return [offset for run in _LETTER_RUN.finditer(text) if run[1] for offset in range(*run.span())]
