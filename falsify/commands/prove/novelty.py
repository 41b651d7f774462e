"""Telling the parts of a hunk that are new from those that it only carries over."""

import re
from collections import Counter

from falsify.changes import similarity
from falsify.changes.hunks import Hunk, flattened
from falsify.languages import Removal


class Novelty:
    """Tells what is new in a hunk. `old_heads` has the statements that the whole change took away."""

    def __init__(self, hunk: Hunk, old_heads: set[str]) -> None:
        self._hunk, self._old_heads = hunk, old_heads
        self._old = " ".join(tokens(hunk.old_text))
        old, new = (Counter(tokens(text)) for text in (hunk.old_text, hunk.new_text))
        self._added, self._taken = new - old, old - new
        sides = (similarity.words(text) for text in (hunk.old_text, hunk.new_text))
        self._is_edit = len(hunk.old) == len(hunk.new) == 1 and similarity.overlap(*sides) >= 0.5
        self._statements = flattened(hunk.new)

    def is_new(self, removal: Removal) -> bool:
        if removal.kind == "stub":
            return not self._hunk.old
        owners = [each for each in self._statements if each.start <= removal.start < each.end]
        if owners and (owners[-1].head or owners[-1].code) in self._old_heads:
            return False
        if removal.kind == "statement" and len(self._hunk.old) == len(self._hunk.new) == 1 == len(self._statements):
            return False
        if self._is_edit:
            return Counter(tokens(removal.text)) <= self._added
        return not self._had(removal.text)

    def is_all_of_it(self, text: str) -> bool:
        """Whether taking this code away is the same as undoing the hunk."""
        rest = self._added - Counter(tokens(text))
        return self._is_edit and not self._taken and set(rest) <= {"and", "or", "&", "|", "(", ")"}

    def is_in_new_call(self, removal: Removal, text: str) -> bool:
        """Whether the call or collection that an argument is in is itself new."""
        start, end = removal.enclosing or (removal.start, removal.end)
        callee = re.match(r"[\w.:$]*?(\w+)\s*\(", text[start:end])
        if callee:
            return not self._had(f"{callee[1]}(")
        return not self._is_edit or Counter(tokens(text[start:end])) <= self._added

    def _had(self, text: str) -> bool:
        return f" {' '.join(tokens(text))} " in f" {self._old} "


def tokens(text: str) -> list[str]:
    """The words and signs of some code, without its layout, separators and style of quotes."""
    return re.findall(r"\w+|[^\w\s,;]", text.replace("'", '"'))
