"""The ids of a change's mutants, and their labels in words that a reviewer knows.

An id depends on the def and on the code, and not on line numbers, so that a waiver outlasts edits elsewhere.
"""

import re
from collections.abc import Iterable, Sequence
from hashlib import sha256

from falsify.changes.hunks import Hunk
from falsify.changes.pieces import Pieces
from falsify.languages import Removal
from falsify.languages.diff import changed_ranges
from falsify.model import Edit, words
from falsify.model.words import code, plural, some
from falsify.pinning import anchors

_ID_LENGTH = 32
_TOKEN = re.compile(r"""\s*(?:"\w+"|'\w+'|\w+|\S)""")
"""A quoted key is one token, so that a new item of a table is not cut at its quotes."""
_PHRASES = {
    "never-true": "make {code} never true",
    "always-true": "make {code} always true",
    "operand": "drop the operand {code}",
    "case": "drop the case {code}",
    "statement": "drop the statement {code}",
    "argument": "drop {code}",
    "decorator": "drop the decorator {code}",
}


def shown(text: str) -> str:
    """Some code as a span on one line."""
    return code(words.shorten_code(" ".join(text.split())))


def file_id(path: str) -> str:
    return f"undo-{_slug([_stem(path)])}"


def file_label(path: str, is_new: bool, is_gone: bool) -> str:
    return f"{'empty' if is_new else 'put back' if is_gone else 'undo the change in'} {code(path)}"


def undo_id(pieces: Pieces, group: Sequence[Hunk], detail: str = "") -> str:
    """The name of the first hunk's def, and a digest of the code if that def has other pieces."""
    first = group[0]
    owner = _owner(first)
    name = _slug(owner[-2 if owner and owner[-1].startswith("__") else -1 :] or [_stem(first.place.path)])
    has_siblings = any(other is not first and _owner(other) == owner for other in pieces.beside(first))
    if detail or len(group) > 1 or has_siblings:
        codes = sorted(statement.code for hunk in group for statement in (*hunk.old, *hunk.new))
        name += "-" + sha256(repr([codes, detail.split()]).encode()).hexdigest()[:4]
    return f"undo-{name}"


def removal_id(removal: Removal) -> str:
    if removal.kind == "stub":
        names = (removal.scope or "").split(".")
        return f"stub-{_slug(names[-2 if names[-1].startswith('__') else -1 :])}"
    edit = removal.edit
    name = _short(anchors.readable_id(Edit("delete_guard", (removal.text,), edit.file, edit.scope), ()))
    suffix = {"never-true": "", "always-true": "-always"}.get(removal.kind, "-dropped")
    return name + suffix


def removal_label(removal: Removal) -> str:
    if removal.kind == "stub":
        return f"stub {code(removal.scope or '')} to return {code(removal.edit.args[0])}"
    is_guard = removal.kind == "never-true" and removal.edit.kind == "delete_guard"
    phrase = "delete guard {code}" if is_guard else _PHRASES[removal.kind]
    return phrase.format(code=shown(removal.text.partition(":\n")[0])) + _in(removal.scope)


def swap_id(edit: Edit) -> str:
    """For a mutant that puts other code in a place."""
    return f"{_short(anchors.readable_id(edit, ()))}-{sha256(repr(edit.args).encode()).hexdigest()[:4]}"


def swap_label(edit: Edit) -> str:
    verb = "reroute" if edit.kind == "reroute" else "replace"
    return f"{verb} {words.describe_change(edit.args[0], ' '.join(edit.args[1:]))}{_in(edit.scope)}"


def undo_label(group: Sequence[Hunk]) -> str:
    first = group[0]
    if first.role == "removed":
        return f"put back {code('.'.join(_owner(first)))}"
    scopes = list(dict.fromkeys(".".join(_owner(hunk)) or hunk.place.path for hunk in group))
    where = f" in {some(scopes, 2)}" if _owner(first) or len(group) > 1 else ""
    what = f"{plural(len(group), 'piece')} together" if len(group) > 1 else "the change"
    return f"undo {what}{where}: {difference(first)}"


def change_label(hunk: Hunk, now: str, was: str) -> str:
    return f"undo one line{_in('.'.join(_owner(hunk)))}: {words.describe_change(now, was)}"


def difference(hunk: Hunk) -> str:
    """What undoing a hunk does, as far as its first changed lines go."""
    now, then, has_more = first_difference(hunk)
    if inserted := insertion(hunk):
        change = f"drop {shown(inserted)}"
    elif now == then:
        change = f"move {shown(now)} back"
    elif now and then:
        change = words.describe_change(now, then)
    else:
        change = f"drop {shown(now)}" if now else f"put back {shown(then)}"
    return change + (", and more" if has_more else "")


def first_difference(hunk: Hunk) -> tuple[str, str, bool]:
    """As `first_changed_lines`, with each side on one line."""
    now, then, has_more = first_changed_lines(hunk)
    return " ".join(now), " ".join(then), has_more


def first_changed_lines(hunk: Hunk) -> tuple[list[str], list[str], bool]:
    """A hunk's first changed lines, what they were, and whether other lines changed too."""
    texts = hunk.new_text, hunk.old_text
    new, old = ([line.strip() for line in text.splitlines() if line.strip()] for text in texts)
    (start, end, old_start, old_end), *others = changed_ranges(new, old) or [(0, len(new), 0, len(old))]
    return new[start:end], old[old_start:old_end], bool(others)


def insertion(hunk: Hunk) -> str:
    """The one stretch of code that a hunk adds within a statement, if it does nothing else."""
    now, then, _ = first_difference(hunk)
    inserted = _inserted(then, now) if then else ""
    if len(hunk.old) == len(hunk.new) == 1 and not hunk.new[0].blocks:
        inserted = inserted or _inserted(hunk.old[0].code, hunk.new[0].code)  # its layout may have changed too
    return "" if inserted.endswith("=") else inserted.strip(", ")


def _inserted(old: str, new: str) -> str:
    before, after = (_TOKEN.findall(text[:2000]) for text in (old, new))
    ranges = changed_ranges([token.strip() for token in before], [token.strip() for token in after])
    is_insertion = len(ranges) == 1 and ranges[0][0] == ranges[0][1] and ranges[0][3] - ranges[0][2] > 1
    return "".join(after[ranges[0][2] : ranges[0][3]]).strip() if is_insertion else ""


def _owner(hunk: Hunk) -> tuple[str, ...]:
    """The def that a hunk is in, or the constant or def that it sets."""
    names = {name for each in (*hunk.old, *hunk.new) for name in each.binds}
    is_named = len(names) == 1 and hunk.role != "signature" and (not hunk.place.function or hunk.role == "removed")
    return (*hunk.place.scope, *names) if is_named and names != set(hunk.place.scope[-1:]) else hunk.place.scope


def _in(scope: str | None) -> str:
    return f" in {code(scope)}" if scope else ""


def _stem(path: str) -> str:
    *folders, name = path.split("/")
    return folders[-1] if folders and name.startswith("__") else name.rpartition(".")[0] or name


def _slug(names: Iterable[str]) -> str:
    return "-".join(word.lower() for name in names for word in re.findall(r"[^\W_]+", name)) or "code"


def _short(name: str) -> str:
    """A long id loses its last words, and any operator that is then left at its end."""
    if len(name) <= _ID_LENGTH:
        return name
    return re.sub(r"(-([lg][te]|eq|ne|not|in|is|and|or))*-[^-]*$", "", name[: _ID_LENGTH + 1])
