"""A change as pieces: which differences a test must notice, which only serve others, and which belong together."""

import keyword
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property

from falsify.changes.comparison import Compared
from falsify.changes.hunks import WORD, Block, Hunk, flattened, own_name
from falsify.changes.moves import Moves
from falsify.languages import Statement
from falsify.languages.source import load
from falsify.model.notes import NoteCode

_VERSION_NAME = re.compile(r"_*version(_(info|tuple|string|str))?_*", re.IGNORECASE)
_VERSION = re.compile(r"\d+(?:(?:\.|, ?)\d+)+[\w.+-]*")
_DOCUMENTATION = re.compile(r"(docs?/.+|README|CHANGE(S|LOG))\.(md|rst)")
"""Tests often read these, as to see that each command is described. Other prose may be a template of the product's."""
_KEYWORDS = {*keyword.kwlist, "self", "this", "let", "const", "var", "nil", "null", "true", "false"}
_ATTRIBUTE_SET = re.compile(r"(?:\.|->) ?(\w+) (?:[-+*|]?=(?!=)|: \S)")


def is_documentation(path: str) -> bool:
    return _DOCUMENTATION.fullmatch(path) is not None


class Pieces:
    """The changed code of some files. Tests among the code are left out."""

    def __init__(self, files: Iterable[Compared]) -> None:
        self.files = {each.file.path: each for each in files}
        self._all = [hunk for each in self.files.values() for hunk in each.hunks if not hunk.place.is_test]
        self.moves = Moves(self.files, self._all)
        self.hunks = sorted(self.moves.hunks, key=lambda hunk: (hunk.place.path, hunk.start))
        """Every difference that is no plain move. Each is in one of the collections below."""
        self.main: list[Hunk] = []
        """Those that some test must notice: changed statements and new functions."""
        self.noted: dict[Hunk, NoteCode] = {}
        """Those that are undone like the rest, but that no test need notice."""
        self.supporting: dict[Hunk, list[Hunk]] = {}
        """New imports, constants, parameters and class heads, each with the pieces that cannot run without it."""
        self.removed: list[Hunk] = []
        """The defs that are gone."""
        self.without_effect: list[Hunk] = []
        for hunk in self.hunks:
            self._sort(hunk)

    def _sort(self, hunk: Hunk) -> None:
        if hunk.role == "removed":
            self.removed.append(hunk)
        elif is_documentation(hunk.place.path):
            self.noted[hunk] = "documentation"
        elif not self.files[hunk.place.path].outline and not self.files[hunk.place.path].old_outline:
            self.main.append(hunk)
        elif self._has_no_effect(hunk):
            self.without_effect.append(hunk)
        elif hunk.role != "added" and (note := self._note(hunk)):
            self.noted[hunk] = note
        elif (users := self._users(hunk)) is not None:
            self.supporting[hunk] = users
        else:
            self.main.append(hunk)

    def _has_no_effect(self, hunk: Hunk) -> bool:
        statements = [*hunk.old, *hunk.new]
        if self.moves.only_follows_a_rename(hunk) or all(each.is_unused or each.code == "pass" for each in statements):
            return True
        return hunk.role == "import" and not (self._retargeted(hunk) or self._users(hunk) or _loads_for_effect(hunk))

    def _retargeted(self, hunk: Hunk) -> set[str]:
        """The names that an import now gives another meaning, for the code of its file or for those who import it."""
        old, new = (dict(pair for each in side for pair in each.imports) for side in (hunk.old, hunk.new))
        file = self.files[hunk.place.path]
        defined = {name for each in file.old_outline if each.kind != "import" for name in each.binds}
        replaced = (new.keys() - old.keys()) & (defined - self.moves.moved_names)
        changed = {name for name in old.keys() & new.keys() if not self.moves.explains(name, old[name], new[name])}
        return changed | replaced

    def _note(self, hunk: Hunk) -> NoteCode | None:
        statements = flattened([*hunk.new, *hunk.old])
        if hunk.role == "import":
            outline = self.files[hunk.place.path].outline
            running = {word for each in outline if each.kind != "import" for word in WORD.findall(each.untyped)}
            named = {word for each in outline if each.kind != "import" for word in WORD.findall(each.code)}
            return "annotation" if set() < self._retargeted(hunk) <= named - running else None
        if _essence(hunk.new) and [each.code for each in hunk.old] == [each.code for each in hunk.new]:
            return None  # the statements moved
        if _without_types(hunk.old) == _without_types(hunk.new):
            return "annotation"
        if _essence(hunk.old) == _essence(hunk.new):
            return next((each.note for each in statements if each.note), None)
        if not hunk.new and self._sets_only_unread_names(hunk):
            return "unused"
        names = {name for each in statements for name in each.binds}
        old, new = ([_VERSION.sub("0", each.code) for each in side] for side in (hunk.old, hunk.new))
        is_version = old == new and names and all(map(_VERSION_NAME.fullmatch, names))
        return "version" if is_version and not hunk.place.scope else None

    def _sets_only_unread_names(self, hunk: Hunk) -> bool:
        """Whether removed statements only gave values to names that the code no longer reads."""
        file, owner = self.files[hunk.place.path], hunk.place.owner
        simple = [each for each in flattened(hunk.old) if not each.blocks]
        names = {name for each in simple for name in each.binds}
        if not all(each.binds for each in simple):
            return False
        if hunk.place.function and owner:
            return names.isdisjoint(owner.reads) and not any("(" in each.code for each in simple)
        # The attribute of a class may be read by a framework, unless the change took its readers away too.
        was_read = any(not names.isdisjoint(other.old_words) for other in self._all if other is not hunk)
        return names.isdisjoint(file.words) and (was_read or not hunk.place.scope)

    def _users(self, hunk: Hunk) -> list[Hunk] | None:
        """The other hunks that use the names which this one adds. None if it does more, or if none does."""
        if hunk.role == "signature" and not hunk.old:
            members = self._by_class[hunk.place.path, hunk.place.scope]
            return [other for other in (*members, *self._mentioning({own_name(hunk.new[0])})) if other is not hunk]
        if hunk.role == "signature" and hunk.place.function:
            return self._users_of_parameters(hunk) or None
        if hunk.role == "added" or hunk.place.function or not hunk.new:
            return None
        if hunk.role == "import":
            names = set() if self._retargeted(hunk) else hunk.new[0].binds.difference(*(e.binds for e in hunk.old))
            users = [other for other in self._mentioning(names) if other.place.path == hunk.place.path]
            return [other for other in users if other.role != "import"] or None
        names = self._added_names(hunk) - self._old_words(hunk.place.path)
        users = [other for other in self._mentioning(names) if other is not hunk and other.role != "import"]
        return [other for other in users if other.place.function or other.role == "added"] or None

    @staticmethod
    def _added_names(hunk: Hunk) -> set[str]:
        """The names that a hunk outside any function declares, if it does nothing else."""
        if hunk.old:
            only_grew = hunk.new[0].kind == "class" and not _tokens(hunk.old) - _tokens(hunk.new)
            return hunk.new_words - hunk.old_words if only_grew else set()
        is_field = hunk.place.owner is not None and not hunk.place.path.endswith(".py")
        return {name for each in hunk.new for name in each.binds} or (hunk.new_words if is_field else set())

    def _users_of_parameters(self, signature: Hunk) -> list[Hunk]:
        """The hunks of a body that use the parameters which its signature gains, or that used those which it loses."""
        old, new = _tokens(signature.old), _tokens(signature.new)
        if not (old < new or new < old) or signature.old_text.count("@") != signature.new_text.count("@"):
            return []
        names = (signature.old_words ^ signature.new_words) - _KEYWORDS
        body = self.beside(signature)
        return [
            other
            for other in body
            if other is not signature and not names.isdisjoint(other.new_words if old < new else other.old_words)
        ]

    def beside(self, hunk: Hunk) -> list[Hunk]:
        """The hunks in the same function, or else in the same file and in no function."""
        return self._by_function[hunk.place.path, hunk.place.function]

    def _mentioning(self, names: Iterable[str]) -> list[Hunk]:
        return list(dict.fromkeys(hunk for name in sorted(names) for hunk in self._by_new_word.get(name, ())))

    @cached_property
    def _by_new_word(self) -> dict[str, list[Hunk]]:
        found = defaultdict(list)
        for hunk in self.hunks:
            for word in hunk.new_words:
                found[word].append(hunk)
        return found

    @cached_property
    def _by_function(self) -> dict[tuple[str, tuple[str, ...]], list[Hunk]]:
        found = defaultdict(list)
        for hunk in self.hunks:
            found[hunk.place.path, hunk.place.function].append(hunk)
        return found

    @cached_property
    def _by_class(self) -> dict[tuple[str, tuple[str, ...]], list[Hunk]]:
        found = defaultdict(list)
        for hunk in self.hunks:
            for depth in range(len(hunk.place.scope)):
                found[hunk.place.path, hunk.place.scope[: depth + 1]].append(hunk)
        return found

    def _old_words(self, path: str) -> set[str]:
        source = load(path, self.files[path].file.before or b"")
        return source.cached("words", lambda: set(WORD.findall(source.text)))

    @cached_property
    def old_heads(self) -> set[str]:
        """The statements that the change took away, each without its blocks. One that comes back is not new."""
        return {each.head or each.code for hunk in self._all for each in flattened(hunk.old)}

    @cached_property
    def new_names(self) -> frozenset[str]:
        """The names that the change brings to its files, with those of its new files and their folders."""
        names = {own_name(hunk.new[0]) for hunk in self._all if hunk.role == "added"}
        for path, each in self.files.items():
            names |= each.words - self._old_words(path)
            names.update(WORD.findall(path) if each.file.before is None or each.file.origin else ())
        signatures = (hunk for hunk in self.hunks if hunk.role == "signature")
        return frozenset(names.union(*(hunk.new_words - hunk.old_words for hunk in signatures)))

    def wider_groups(self, piece: Hunk, dependent: Collection[Hunk]) -> Iterator[frozenset[Hunk]]:
        """Ever larger groups with which to undo a piece that cannot be undone alone.

        `dependent` has all such pieces. They join before those that have proofs of their own, which would mask it.
        """
        every = [hunk for hunk in (*self.main, *self.noted, *self.supporting) if hunk.role != "added"]
        every = [hunk for hunk in every if hunk.place.function or (hunk.old and hunk.role != "import") or hunk is piece]
        names = {hunk: self._telling_names(hunk) for hunk in every}

        def with_partners(group: frozenset[Hunk]) -> frozenset[Hunk]:
            shared = {name for hunk in group for name in names.get(hunk, ())}
            return group.union(hunk for hunk in every if not shared.isdisjoint(names[hunk]))

        def within(hunks: Iterable[Hunk], depth: int) -> list[Hunk]:
            home = piece.place.path, piece.place.scope[:depth]
            return [hunk for hunk in hunks if (hunk.place.path, hunk.place.scope[:depth]) == home]

        group = frozenset([piece])
        if piece.place.function:
            yield (group := group.union(within(dependent, len(piece.place.function))))
        yield (group := with_partners(group))
        while (wider := with_partners(group)) != group:
            group = wider
        yield group
        yield (group := with_partners(group.union(within(dependent, 1))))
        yield (group := group.union(within(every, len(piece.place.function) or 1)))
        yield (group := with_partners(group.union(dependent)))
        yield (group := group.union(every))
        # A new method may take over from a removed one, or be called by a framework.
        classes = {(hunk.place.path, hunk.place.scope[:1]) for hunk in group if hunk.place.scope}
        methods = (hunk for hunk in self._all if hunk.role in ("added", "removed"))
        yield group.union(hunk for hunk in methods if (hunk.place.path, hunk.place.scope) in classes)

    def _telling_names(self, piece: Hunk) -> set[tuple[object, str]]:
        """The names that may tie a piece to another: a local one with its function, and a shared one by itself."""
        words, function = piece.old_words | piece.new_words, (piece.place.path, piece.place.function)
        shared: set[tuple[object, str]] = {(None, word) for word in words & self._shared_names}
        return shared | {(function, word) for word in words & self._rare_names}

    @cached_property
    def _shared_names(self) -> set[str]:
        """The defs whose signature has changed, and the constants and attributes that pieces set."""
        names: set[str] = set()
        for piece in (hunk for hunk in self.hunks if hunk.role in ("statements", "signature")):
            for statement in flattened([*piece.old, *piece.new]):
                names.update(_ATTRIBUTE_SET.findall(statement.head or statement.code))
                names.update(() if piece.place.function else statement.binds)
            if piece.role == "signature" and piece.old and piece not in self.noted:
                name = own_name(piece.new[0])
                is_constructor = name.strip("_") in ("init", "new", "constructor")
                names.update([name, *piece.place.scope[-2:-1]] if is_constructor else [name])
        return names

    @cached_property
    def _rare_names(self) -> set[str]:
        """The names that are found mostly within pieces."""
        pieces = [hunk for hunk in self.hunks if hunk.role in ("statements", "signature")]
        inside = Counter(word for piece in pieces for each in piece.new for word in WORD.findall(each.code))
        codes = (each.code for file in self.files.values() for each in file.outline if each.kind != "import")
        everywhere = Counter(word for code in codes for word in WORD.findall(code))
        words = {word for piece in pieces for word in piece.old_words | piece.new_words} - _KEYWORDS
        return {word for word in words if 2 * inside[word] >= everywhere[word]}


def _loads_for_effect(hunk: Hunk) -> bool:
    """Whether an import that binds no name comes or goes, as `import "./polyfill"` does."""
    old, new = ({target for each in side for name, target in each.imports if not name} for side in (hunk.old, hunk.new))
    return old != new


def _tokens(block: Iterable[Statement]) -> Counter[str]:
    return Counter(token for each in block for token in re.findall(r"\w+", each.code))


def _without_types(block: Block) -> list[str]:
    """The code without its annotations. A name that is only annotated leaves nothing."""
    return [each.untyped for each in block if each.untyped == each.code or not WORD.fullmatch(each.untyped)]


def _essence(block: Block) -> list[object]:
    """The code without the parts that have a note. A statement that only holds such parts leaves nothing."""
    found: list[object] = []
    for each in (each for each in block if each.kind != "inert" and each.head_without_notes != ""):
        found.append((each.head_without_notes or each.untyped_head or each.code, list(map(_essence, each.blocks))))
    return found
