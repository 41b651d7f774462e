"""Changing specs. Comments and layout stay, and nothing is written unless it reads back as it was meant."""

import codecs
import fcntl
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from difflib import SequenceMatcher
from functools import partial
from pathlib import Path
from typing import Any

import tomli
import tomlkit
from msgspec.structs import replace
from tomlkit.exceptions import TOMLKitError
from tomlkit.items import AoT, Array, InlineTable, Item, Table

from falsify.model import Edit, Mutant, Project
from falsify.model.errors import FalsifyError
from falsify.model.forms import FORMS
from falsify.runners import registry
from falsify.spec import rendering
from falsify.spec.document import Document
from falsify.spec.loading import mutants_in
from falsify.spec.paths import Paths
from falsify.spec.problems import Problems
from falsify.spec.project import SPECS
from falsify.spec.quoting import quoted
from falsify.spec.rendering import Keys
from falsify.system.files import write_atomic

_IMPLIED = {"expect": "red"}
_EDIT_KEYS = ("edit", "file", "in", *FORMS, "occurrence")


def append(project: Project, mutants: Sequence[Mutant]) -> None:
    """Add each mutant to the file that its `spec` names, which is made if need be.

    TOML cannot unset a default, so one that would change a new mutant moves down into the tables that inherit it.
    """
    with _locked(project):
        drafts: dict[Path, _Draft] = {}
        for name in dict.fromkeys(mutant.spec for mutant in mutants):
            draft = drafts.setdefault(_target(project, name), _Draft(project, name))
            draft.add([mutant for mutant in mutants if mutant.spec == name])
        for path, data in [(path, draft.checked()) for path, draft in drafts.items()]:
            write_atomic(path, data)


def rewrite(project: Project, name: str, changes: Mapping[Mutant, Mutant], dry_run: bool = False) -> tuple[str, str]:
    """Turn mutants of the spec `name` into others. Returns its old and its new text.

    It refuses one whose edits or claim were changed after it was read. A `why` that was typed meanwhile stays.
    """
    with _locked(project):
        draft, updates = _Draft(project, name), {}
        before = draft.text
        for old, new in changes.items():
            stored = draft.find(old.id)
            if stored is None or _what_ran(stored) != _what_ran(old):
                raise FalsifyError(f"{quoted(old.id)} has changed in {name} since it was read. Run the command again.")
            updates[stored] = replace(new, why=stored.why) if new.why == old.why else new
        draft.update(updates)
        data = draft.checked()
        if not dry_run:
            write_atomic(_target(project, name), data)
        return before, draft.text


def parse_edits(project: Project, tables: Sequence[str]) -> tuple[Edit, ...]:
    """The edits that these inline TOML tables declare."""
    try:
        parts = [tomli.loads(f"edit = {table}")["edit"] for table in tables]
    except tomli.TOMLDecodeError as error:
        example = rendering.edit_text(Edit("delete", ("flush()",), "cart.py"))
        raise FalsifyError(f"`--edit` takes a TOML table, such as `{example}`: {error.msg}.") from error
    return _load(project, _UnsavedDocument(f"{SPECS}/--edit", "", {"mutant": [{"id": "new", "edit": parts}]}))[0].edits


def inherited(project: Project, name: str, file: str = "new.py") -> Mutant:
    """What a mutant would get from the defaults of the spec `name` if it declared only an edit of `file`."""
    data = Document(project.root, name).data if (project.root / name).exists() else {}
    table = {"id": "new", "text": {"from": "a", "to": "b"}, "file": file, "expect": "red"}
    found = _load(project, _UnsavedDocument(name, "", data | {"mutant": [table]}))[0]
    return replace(found, edits=(replace(found.edits[0], scope=data.get("in")),))


@contextmanager
def _locked(project: Project) -> Iterator[None]:
    """Lock the project's specs, so that two commands that write at once do not lose each other's mutants."""
    descriptor = os.open(project.root, os.O_RDONLY)
    try:
        with suppress(OSError):  # some network file systems lock no folders
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def _target(project: Project, name: str) -> Path:
    """The real path of the spec `name`. Raises FalsifyError unless it is a spec that may be written."""
    folder, _, file = name.rpartition("/")
    if folder != SPECS or not file.lower().endswith(".toml") or file.startswith(".") or file == "pyproject.toml":
        raise FalsifyError(f"{quoted(name)} would not be read as a spec. Use a name such as {SPECS}/cart.toml.")
    path = Path(os.path.realpath(project.root / name))
    if not path.is_relative_to(project.root) or ".git" in path.relative_to(project.root).parts:
        raise FalsifyError(f"{name} leads to {path}, and falsify writes only the project's own files.")
    if path.exists() and not os.access(path, os.W_OK):
        raise FalsifyError(f"{name} is read-only. Make it writable.")
    return path


class _UnsavedDocument(Document):
    """A spec that is not on disk."""

    def __init__(self, name: str, text: str, data: dict[str, Any]) -> None:
        self.name, self._text, self.data = name, text, data


def _load(project: Project, document: Document) -> list[Mutant]:
    problems = Problems()
    mutants = [mutant for _, mutant in mutants_in(project, document, Paths(project), problems)]
    problems.raise_any()
    return mutants


class _Draft:
    """A spec's text as it is being changed, and the mutants that it must come to."""

    def __init__(self, project: Project, name: str) -> None:
        self._project, self._name = project, name
        path = _target(project, name)
        self._intended = _load(project, Document(project.root, name)) if path.exists() else []
        data = path.read_bytes() if path.exists() else b""
        self._encoding = "utf-8-sig" if data.startswith(codecs.BOM_UTF8) else "utf-8"
        self._is_crlf = 0 < data.count(b"\r\n") == data.count(b"\n")
        self.text = (data.replace(b"\r\n", b"\n") if self._is_crlf else data).decode(self._encoding)
        if self.text and not self.text.endswith("\n"):
            self.text += "\n"

    def add(self, mutants: Sequence[Mutant]) -> None:
        files = {edit.file for mutant in mutants for edit in mutant.edits}
        if not self.text and len(files) == 1:
            self.text = rendering.lines({"file": files.pop()})
        data = tomli.loads(self.text)
        is_inline = "mutant" in data and self._is_inline()
        for mutant in mutants:
            if any(other.id == mutant.id for other in self._intended):
                raise FalsifyError(f"{self._name} has a mutant {quoted(mutant.id)} already. Choose another id.")
            keys = self._keys(mutant, data)
            unwanted = [key for part in (keys, *keys.get("edit", ())) for key, value in part.items() if value is None]
            unwanted += ["env"] if data.get("env", {}).keys() - dict(mutant.suite.env).keys() else []
            if pushed := [key for key in dict.fromkeys(unwanted) if key in data]:
                self._push_down(pushed)
                data = tomli.loads(self.text)
            keys = {key: value for key, value in keys.items() if value not in (None, data.get(key, _IMPLIED.get(key)))}
            if is_inline:
                with self._editing() as document:
                    document["mutant"].append(tomlkit.value(rendering.value_text(_present(keys))))
            else:
                gap = "\n" if self.text and not self.text.endswith("\n\n") else ""
                self.text += gap + rendering.table_text(keys)
            self._intended.append(replace(mutant, spec=self._name))

    def find(self, id: str) -> Mutant | None:
        return next((mutant for mutant in self._intended if mutant.id == id), None)

    def update(self, changes: Mapping[Mutant, Mutant]) -> None:
        """Write only the keys whose values differ between each old mutant and its new one."""
        places = {self._intended.index(old): new for old, new in changes.items()}
        self._move_defaults(places)
        for index, new in places.items():
            data, old = tomli.loads(self.text), self._intended[index]
            before, after = self._keys(old, data), self._keys(new, data)
            own = data["mutant"][index]
            if "runner" in own:
                after["runner"] = before["runner"]
            changed = [_difference(before, after, own, data)]
            if len(new.edits) != len(old.edits):
                with self._editing() as document:
                    document["mutant"][index].pop("edit", None)
                changed[0]["edit"] = _present(after)["edit"]
            elif "edit" in own:
                pairs = zip(old.edits, new.edits, own["edit"], strict=True)
                changed[0] = {key: value for key, value in changed[0].items() if key not in _EDIT_KEYS}
                for first, second, part in pairs:
                    was, becomes = (rendering.edit_keys(edit, self._name) for edit in (first, second))
                    changed.append(_difference(was, becomes, part, data | own))
            self._push_down([key for part in changed for key in part if part[key] is None and key in data])
            with self._editing() as document:
                table = document["mutant"][index]
                for target, keys_to_put in zip([table, *table.get("edit", ())], changed, strict=False):
                    _put(target, keys_to_put)
            self._intended[index] = new

    def _move_defaults(self, places: Mapping[int, Mutant]) -> None:
        """Change a default itself where all the mutants that inherit it change alike, as when their file moves."""
        data = tomli.loads(self.text)
        for key in sorted(data.keys() & {"file", "in", "suite", "falsifier"}):
            inheritors = {index: own for index, own in enumerate(data["mutant"]) if key not in own}
            before, after = (
                [
                    value
                    for index, own in inheritors.items()
                    for value in self._inherited(mutants[index], own, key, data)
                ]
                for mutants in (self._intended, dict(enumerate(self._intended)) | dict(places))
            )
            if len(after) < (1 if key == "file" else 2):
                continue
            first, *others = after
            if first is not None and after != before and all(value == first for value in others):
                with self._editing() as document:
                    _put(document, {key: first})

    def _inherited(self, mutant: Mutant, own: Keys, key: str, defaults: Keys) -> list[Any]:
        """The values that a mutant, or each of its edits, needs the default of `key` to have."""
        if key not in _EDIT_KEYS:
            return [self._keys(mutant, defaults)[key]]
        parts = zip(mutant.edits, own.get("edit", [own]), strict=False)
        return [rendering.edit_keys(edit, self._name)[key] for edit, part in parts if edit.file and key not in part]

    def _keys(self, mutant: Mutant, defaults: Keys) -> Keys:
        """The mutant's keys. What an absent key means is spelt out only where a default would say otherwise."""
        keys = rendering.mutant_keys(mutant, self._project.config)
        tests = [*mutant.claim.falsifiers, *(keys["suite"] or ())]
        if "runner" not in defaults and mutant.suite.runner == registry.for_mutant(self._project, _file(mutant), tests):
            keys["runner"] = None
        spelt: Keys = {"suite": list(_implied_suite(self._project, mutant)) or None}
        if mutant.claim.falsifiers and mutant.claim.expect == "red":
            spelt["failures"] = len(mutant.claim.falsifiers)
        return keys | {key: value for key, value in spelt.items() if key in defaults and keys[key] is None}

    def _push_down(self, keys: Sequence[str]) -> None:
        """Move defaults into the mutants that use them."""
        if not keys:
            return
        data = tomli.loads(self.text)
        with self._editing() as document:
            for index, mutant in enumerate(self._intended):
                meant, own = rendering.mutant_keys(mutant, self._project.config), data["mutant"][index]
                used = [key for key in keys if any(part.get(key) for part in (meant, *meant.get("edit", ())))]
                shadowed = {*own, *(["occurrence"] if "edit" in own else [])}
                values = {key: data[key] for key in used if key not in shadowed}
                _put(document["mutant"][index], values | ({"env": meant["env"]} if "env" in used else {}))
            items = [document.item(key) for key in keys]
            comments = [item.trivia.comment for item in items if isinstance(item, Item) and item.trivia.comment]
            for key in keys:
                del document[key]
        self.text = "".join(f"{comment}\n" for comment in comments) + self.text

    def _is_inline(self) -> bool:
        """Whether the mutants are written as `mutant = [...]`, which no `[[mutant]]` may follow."""
        try:
            tomli.loads(f"{self.text}[[mutant]]")
        except tomli.TOMLDecodeError:
            return True
        return False

    @contextmanager
    def _editing(self) -> Iterator[Any]:
        try:
            document = tomlkit.parse(self.text)
            yield document
        except TOMLKitError as error:
            raise FalsifyError(f"{self._name}: cannot edit it ({error}). Make the change by hand.") from error
        self.text = document.as_string()

    def checked(self) -> bytes:
        """The bytes to write, once they are seen to mean what they should."""
        refusal = f"{self._name} is left as it was, because the change would not read back as it was meant"
        try:
            data = (self.text.replace("\n", "\r\n") if self._is_crlf else self.text).encode(self._encoding)
            found = _load(self._project, _UnsavedDocument(self._name, self.text, tomli.loads(self.text)))
        except (tomli.TOMLDecodeError, UnicodeError, FalsifyError) as error:
            raise FalsifyError(f"{refusal}: {error}") from error
        meaning = partial(_meaning, self._project)
        if list(map(meaning, found)) != list(map(meaning, self._intended)):
            raise FalsifyError(f"{refusal}. Make it by hand, or use another spec.")
        return data


def _present(keys: Keys) -> Keys:
    """The keys without those whose value is None."""
    found = {key: value for key, value in keys.items() if value is not None}
    return found | ({"edit": list(map(_present, found["edit"]))} if "edit" in found else {})


def _difference(before: Keys, after: Keys, own: Keys, defaults: Keys) -> Keys:
    """The keys to write into the table `own`. None stands for one to remove."""
    changed = {key: value for key, value in (dict.fromkeys(before) | after).items() if value != before.get(key)}
    return {
        key: None if key == "expect" and value == "red" and key not in defaults else value
        for key, value in changed.items()
        if key in own or value != defaults.get(key)
    }


def _put(table: Table | InlineTable, changes: Keys) -> None:
    """Set keys in a table, and keep its comments and layout. None removes a key."""
    new: Keys = {}
    for key, value in changes.items():
        if value is None:
            table.pop(key, None)
        elif isinstance(value, dict) and isinstance(inner := table.get(key), Table | InlineTable) and key != "env":
            _put(inner, {name: item for name, item in value.items() if inner.get(name) != item})
        elif isinstance(array := table.get(key), Array) and "#" in array.as_string():
            _put_items(array, value if isinstance(value, list) else [value])
        elif key in table or isinstance(table, InlineTable):
            table[key] = tomlkit.value(rendering.value_text(value, fold=not isinstance(table, InlineTable)))
        else:
            new[key] = value
    # Assignment would put new keys below the comments that introduce the next table.
    items = (
        {key.key: item for key, item in table.value.body if key and not isinstance(item, Table | AoT)} if new else {}
    )
    for key, value in new.items():
        if not items:  # an edit table whose only key has gone
            table[key] = tomlkit.value(rendering.value_text(value))
            continue
        earlier = ("id", "why", *_EDIT_KEYS[: _EDIT_KEYS.index(key)]) if key in _EDIT_KEYS else items
        last = [item for name, item in items.items() if name in earlier][-1:] or list(items.values())[-1:]
        last[0].trivia.trail += last[0].trivia.indent + rendering.lines({key: value})


def _put_items(array: Array, items: list[str]) -> None:
    """Change a list item by item, so that the comments in it stay."""
    for tag, start, end, first, last in reversed(SequenceMatcher(None, array.unwrap(), items).get_opcodes()):
        shared = min(end - start, last - first)
        for index in reversed(range(start + shared, end)):
            del array[index]
        for offset, item in enumerate(items[first:last] if tag != "equal" else ()):
            if offset < shared:
                array[start + offset] = item
            else:
                array.insert(start + offset, item)


def _what_ran(mutant: Mutant) -> object:
    """The edits, the claim and the runner's settings. `add --suite` may have chosen other tests than the spec has."""
    return mutant.edits, mutant.claim.falsifiers, mutant.claim.expect, replace(mutant.suite, args=())


def _file(mutant: Mutant) -> str | None:
    return next((edit.file for edit in mutant.edits if edit.file), None)


def _implied_suite(project: Project, mutant: Mutant) -> tuple[str, ...]:
    return registry.default_suite(project, mutant.suite.runner, mutant.claim.falsifiers, _file(mutant))


def _meaning(project: Project, mutant: Mutant) -> Mutant:
    """The mutant in a normal form, which is the same for all spellings that `check` treats alike."""
    claim, suite = mutant.claim, mutant.suite
    if claim.failures == len(claim.falsifiers):
        claim = replace(claim, failures=None)
    if not mutant.suite_declared and claim.expect != "green":
        suite = replace(suite, args=_implied_suite(project, mutant))
    return replace(mutant, claim=claim, suite=suite, suite_declared=False)
