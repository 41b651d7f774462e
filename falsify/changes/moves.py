"""Telling new code from code that only moved or was renamed."""

import posixpath
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping

from falsify.changes import definitions
from falsify.changes.comparison import Compared, Comparison, head_of
from falsify.changes.hunks import WORD, Hunk, flattened
from falsify.languages import Statement


class Moves:
    """Sorts a change's hunks. A def that moved and was edited is replaced by the hunks of those edits."""

    def __init__(self, files: Mapping[str, Compared], hunks: Iterable[Hunk]) -> None:
        self._files = files
        hunks = list(hunks)
        self.moved: dict[Hunk, Hunk] = {}
        """From each hunk of code that arrives unchanged in its new place, to the hunk that takes it away."""
        self.renames: dict[str, str] = {}
        """From a def's old name to its new one."""
        self.renamed: dict[Hunk, Hunk] = {}
        """From the hunk that removes a def under its old name, to the hunk that adds it under the new one."""
        edited = self._follow_defs(hunks)
        self._follow_statements(hunks)
        settled = {*self.moved, *self.moved.values(), *self.renamed.values()}
        others = _with_reorderings(hunk for hunk in (*hunks, *edited) if hunk not in settled)
        self.hunks = [member for hunk in others for member in self._by_member(hunk)]
        """All the rest. A new class is split into its head and its members."""
        self.moved_names = {name for hunk in self.moved for name in hunk.new[0].binds}

    def _follow_defs(self, hunks: list[Hunk]) -> list[Hunk]:
        """Pair the removed defs with the added ones, and return the edits within those that moved."""
        gone, come = (
            {
                definitions.Definition(hunk.place.path, (*hunk.place.scope, statement.name), statement): hunk
                for hunk in hunks
                if hunk.role == role
                for statement in (*hunk.old, *hunk.new)
            }
            for role in ("removed", "added")
        )
        edits: list[Hunk] = []
        for old, new, change, _ in definitions.pair(gone, come):
            if not (old and new):
                continue
            before, after = gone[old], come[new]
            if old.name != new.name:
                is_renamed = change == "renamed" or "" != old.statement.canonical() == new.statement.canonical()
                if is_renamed and self._keeps_its_meaning(before, after):
                    self.renames[old.name], self.renamed[before] = new.name, after
            elif self._keeps_its_meaning(before, after):
                self.moved[after] = before
                comparison = Comparison(before.origin, self._files[after.place.path].source.text)
                edits += comparison.hunks(before.old, after.new, after.place)
        return edits

    def _follow_statements(self, hunks: list[Hunk]) -> None:
        """Pair the constants that went from the top level of one file to that of another, or elsewhere in the same."""
        top = [hunk for hunk in hunks if hunk.role == "statements" and not hunk.place.scope]
        gone = {hunk.old[0].code: hunk for hunk in top if len(hunk.old) == 1 and hunk.old[0].binds and not hunk.new}
        for hunk in (hunk for hunk in top if len(hunk.new) == 1 and not hunk.old):
            binders = [each for each in self._files[hunk.place.path].outline if each.binds & hunk.new[0].binds]
            before = gone.get(hunk.new[0].code)
            if before and len(binders) == 1 and self._keeps_its_meaning(before, hunk):
                self.moved[hunk] = gone.pop(hunk.new[0].code)

    def _keeps_its_meaning(self, before: Hunk, after: Hunk) -> bool:
        """Whether the same callers can reach the code in its new place, and its names stand for the same things."""
        old_file, new_file = self._files[before.place.path], self._files[after.place.path]
        if before.place.scope != after.place.scope:
            owner = before.place.owner
            inherited = {base.rpartition(".")[2] for base in owner.bases} if owner else set()
            if inherited.isdisjoint(after.place.scope[-1:]):
                return False
        if old_file is new_file:
            return True
        had, has = _top_level_code(old_file.old_outline), _top_level_code(new_file.outline)
        was_there = _top_level_code(new_file.old_outline)
        shared = (before.old[0].reads - before.old[0].binds) & had.keys() & was_there.keys()
        return all(had[name] == has.get(name) for name in shared)

    def _by_member(self, hunk: Hunk) -> Iterator[Hunk]:
        statement = hunk.new[0] if hunk.role == "added" else None
        members = [each for block in statement.blocks for each in block if each.kind != "inert"] if statement else []
        if not (statement and statement.kind == "class" and members):
            yield hunk
            return
        text, inside = self._files[hunk.place.path].source.text, hunk.place.inside(statement)
        head = head_of(statement)
        yield Hunk(inside, "signature", [], [head], "", text[head.start : head.end].strip(), hunk.undo)
        for member in members:
            yield from self._by_member(Comparison("", text).added(member, inside))

    def explains(self, name: str, old_target: str, new_target: str) -> bool:
        """Whether an import gives `name` the same thing as before. A target is `module` or `module:member`."""
        (old_module, _, old_member), (module, _, member) = (each.partition(":") for each in (old_target, new_target))
        if self.renames.get(old_member, old_member) != member:
            return False
        is_relative = old_module.startswith(".") != module.startswith(".")
        if old_module == module or (is_relative and _last_part(module) in ("", _last_part(old_module))):
            return True
        homes = {module_name(hunk.place.path) for hunk in self.moved if (member or name) in hunk.new[0].binds}
        homes |= {module_name(path) for path, each in self._files.items() if each.file.origin}
        return not homes.isdisjoint(WORD.findall(module))

    def only_follows_a_rename(self, hunk: Hunk) -> bool:
        """Whether a hunk only uses the new name of a def in place of its old one."""
        old = [WORD.sub(lambda word: self.renames.get(word[0], word[0]), each.code) for each in hunk.old]
        return not hunk.old_words.isdisjoint(self.renames) and old == [each.code for each in hunk.new]


def _top_level_code(outline: Iterable[Statement]) -> dict[str, str]:
    """The code that defines each name of a file."""
    return {name: each.code for each in outline if each.kind != "import" for name in each.binds}


def _last_part(module: str) -> str:
    return module.rpartition(".")[2]


def module_name(path: str) -> str:
    """The name by which other code imports a file."""
    folder, name = posixpath.split(posixpath.splitext(path)[0])
    return posixpath.basename(folder) if name in ("__init__", "index", "mod") else name


def _with_reorderings(hunks: Iterable[Hunk]) -> list[Hunk]:
    """Join the two hunks that a statement makes when it moves within its function."""
    by_function: defaultdict[tuple[str, tuple[str, ...]], list[Hunk]] = defaultdict(list)
    for hunk in hunks:
        found = by_function[hunk.place.path, hunk.place.function]
        partners = (at for at, other in enumerate(found) if _gives(hunk, other) or _gives(other, hunk))
        place = next(partners, None) if hunk.place.function else None
        if place is None:
            found.append(hunk)
        else:
            found[place] = found[place].joined(hunk)
    return [hunk for found in by_function.values() for hunk in found]


def _gives(giver: Hunk, taker: Hunk) -> bool:
    if giver.new or giver.role != "statements" or taker.role != "statements":
        return False
    taken = {statement.code for statement in flattened(taker.new)}
    return all(each.code in taken for each in giver.old)
