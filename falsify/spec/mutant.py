"""From a `[[mutant]]` table and its file's defaults to a Mutant, refusing every key that would have no effect."""

import posixpath
import re
from collections import Counter
from contextlib import AbstractContextManager
from typing import Any

from falsify.languages import BadSnippet, language_of, validate
from falsify.model import Claim, Command, Edit, Mutant, Project, Runner, Suite
from falsify.model.errors import FalsifyError
from falsify.model.forms import FORMS, EditKind
from falsify.runners import registry
from falsify.runners.framework import Framework
from falsify.spec import runner as runners
from falsify.spec.document import Document, KeyPath
from falsify.spec.paths import Paths
from falsify.spec.problems import Problems
from falsify.spec.quoting import quoted
from falsify.spec.tables import Change, Defaults, EditTable, MutantTable, TextChange

_NAME = r"(?!\d)[#~]?[\w$]+|operator\W+"
"""One part of `in`. JavaScript has `$` and `#private`, and C++ has `~Destructor` and `operator==`."""
_WITHOUT_SNIPPET = ("stub", "revert", "patch")
_RULED_OUT = {
    "red": (),
    "hang": ("failures", "fails_with", "fails_at"),
    "green": ("falsifier", "failures", "also_fails", "fails_with", "fails_at"),
}


class MutantBuilder:
    """Builds one mutant. What it returns means nothing if it added to `problems`."""

    def __init__(
        self, document: Document, defaults: Defaults, index: int, table: MutantTable, paths: Paths, problems: Problems
    ) -> None:
        self._document = document
        self._defaults = defaults
        self._path: KeyPath = ("mutant", index)
        self._table = table
        self._paths = paths
        self._problems = problems

    def build(self, project: Project) -> Mutant:
        if not self._table.id.isprintable():
            self._complain((*self._path, "id"), "an id must be one line of printable text.")
        edits = self._edits()
        file = next((edit.file for edit in edits if edit.file), None)
        runner = self._runner(project, file)
        framework = registry.framework(runner)
        claim = self._claim(runner)
        declared = self._arguments(framework, claim)
        if self._get("suite") is None:
            args = registry.default_suite(project, runner, claim.falsifiers, file)
        elif framework.paths_in(declared):
            args = declared
        else:
            whole = registry.default_suite(project, runner, (), file)
            args = declared if set(whole) <= set(declared) else (*whole, *declared)
        suite = Suite(args, runner, self._env(), self._get("timeout"))
        return Mutant(self._table.id, self._document.name, edits, claim, suite, bool(declared), self._get("why"))

    def _get(self, field: str) -> Any:
        """The value of a key for this mutant: its own, or else the file's default."""
        own = getattr(self._table, field)
        return getattr(self._defaults, field) if own is None else own

    def _where(self, key: str) -> KeyPath:
        """Where the value of `key` that applies to this mutant is written."""
        return (*self._path, key) if getattr(self._table, "scope" if key == "in" else key) is not None else (key,)

    def _complain(self, path: KeyPath, message: str) -> None:
        self._problems.add(self._document, path, message)

    def _at(self, path: KeyPath) -> AbstractContextManager[None]:
        return self._problems.at(self._document, path)

    def _edits(self) -> tuple[Edit, ...]:
        table = self._table
        if not table.edit:
            return tuple(self._edit(table, self._path))
        for key in (*FORMS, "occurrence"):
            if getattr(table, key) is not None:
                self._complain((*self._path, key), f"`{key}` must move into one of the `[[mutant.edit]]` tables.")
        return tuple(edit for n, part in enumerate(table.edit) for edit in self._edit(part, (*self._path, "edit", n)))

    def _edit(self, table: MutantTable | EditTable, path: KeyPath) -> list[Edit]:
        """The table's edit, or none if it has a problem."""
        kinds = [kind for kind in FORMS if getattr(table, kind) is not None]
        if not kinds:
            self._complain(path, f"no edit is given. Add one of {', '.join(FORMS)}.")
            return []
        if len(kinds) > 1:
            names = " and ".join(f"`{kind}`" for kind in kinds)
            self._complain(path, f"{names} cannot share a table. Give each a `[[mutant.edit]]` table.")
            return []
        kind, value = kinds[0], getattr(table, kinds[0])
        if kind == "patch" and table.occurrence is not None:
            self._complain((*path, "occurrence"), f"`{kind}` has no matches for `occurrence` to choose from.")
        with self._at((*path, kind)):
            edit = self._patch(value, table, path) if kind == "patch" else self._in_file(kind, value, table, path)
            try:
                validate(edit)
            except BadSnippet as error:
                raise FalsifyError(str(error)) from error
            return [edit]
        return []

    def _in_file(self, kind: EditKind, value: Any, table: MutantTable | EditTable, path: KeyPath) -> Edit:
        args = (value.old, value.new) if isinstance(value, Change | TextChange) else _listed(value)
        file = table.file or self._get("file")
        if file is None:
            raise FalsifyError(f"`{kind}` needs a `file`, here or at the top of the spec.")
        with self._at((*path, "file") if table.file else self._where("file")):
            file = self._paths.copied(file)
        scope = table.scope or (self._get("scope") if self._inherits_scope(kind, file) else None)
        if kind == "stub" and not scope:
            raise FalsifyError("`stub` needs `in`, to name the function.")
        if kind == "revert" and args[0].startswith("-"):
            raise FalsifyError(f"`revert` takes a git revision, and {quoted(args[0])} would be an option.")
        if scope and not all(re.fullmatch(_NAME, name) for name in scope.split(".")):
            self._complain(
                (*path, "in") if table.scope else self._where("in"),
                f"`in` takes names joined by dots, such as `Cart.total`, not {quoted(scope)}.",
            )
        # With no snippet, `occurrence` picks among defs of one name, which a file's default is not meant for.
        inherits = table is self._table and kind not in _WITHOUT_SNIPPET
        if kind == "revert" and scope is None and table.occurrence is not None:
            self._complain(
                (*path, "occurrence"), "`revert` has no matches for `occurrence` to choose from without `in`."
            )
        return Edit(kind, args, file, scope, self._get("occurrence") if inherits else table.occurrence)

    def _inherits_scope(self, kind: EditKind, file: str) -> bool:
        """Outside Python, `text` needs an `in` of its own, and so does `revert` of another file than the spec's."""
        name = file.rpartition("/")[2]
        if "." not in name or name.endswith((".py", ".pyi", ".pyw")):  # a script may have no suffix
            return True
        is_other_file = self._defaults.file is not None and posixpath.normpath(self._defaults.file) != file
        return language_of(file) is not None and kind != "text" and not (kind == "revert" and is_other_file)

    def _patch(self, typed: str, table: MutantTable | EditTable, path: KeyPath) -> Edit:
        folder = self._document.name.rpartition("/")[0]
        patch = self._paths.copied(typed, folder)
        if not self._paths.is_file(patch):
            raise FalsifyError(f"there is no file {quoted(patch)}. The path in `patch` starts at `{folder}/`.")
        if table.scope:
            self._complain((*path, "in"), "`in` cannot narrow a patch. Remove it.")
        if table.file and self._paths.copied(table.file).encode() not in (self._paths.root / patch).read_bytes():
            self._complain((*path, "file"), f"the patch does not name {quoted(table.file)}. Remove `file`.")
        return Edit("patch", (patch,))

    def _runner(self, project: Project, file: str | None) -> Runner:
        runner = self._get("runner")
        if runner is None:
            falsifiers = _listed(self._get("falsifier"))
            found = registry.for_mutant(project, file, [*falsifiers, *_listed(self._get("suite"))])
            with self._at(self._where("falsifier")):
                runners.require_found(found, project, file, falsifiers)
            return found
        with self._at(self._where("runner")):
            if isinstance(runner, Command):
                return runners.checked(runner, self._paths)
            return runners.named(runner, project.config)
        return Suite().runner

    def _claim(self, runner: Runner) -> Claim:
        framework = registry.framework(runner)
        expect = self._table.expect or self._defaults.expect or "red"
        values = {key: self._get(key) for key in _RULED_OUT["green"]}
        for key in _RULED_OUT[expect]:
            # TOML cannot unset a default, so a mutant's own `expect` sets aside those that do not go with it.
            if values[key] is not None and (getattr(self._table, key) is not None or self._table.expect is None):
                self._complain(self._where(key), f'`{key}` means nothing with `expect = "{expect}"`. Remove one.')
            values[key] = None
        claim = Claim(
            expect,
            self._tests("falsifier", values["falsifier"], framework),
            values["failures"],
            self._tests("also_fails", values["also_fails"], framework),
            values["fails_with"],
            values["fails_at"],
        )
        if isinstance(claim.failures, int) and claim.failures < (least := _fewest_failures(claim.falsifiers)):
            self._complain(
                self._where("failures"),
                f"`failures` is {claim.failures}, but each of {least} falsifiers must fail. Raise it, or remove it.",
            )
        for key, reason in runners.unsupported_keys(runner, claim).items():
            self._complain(self._where(key), f"this runner cannot check `{key}`: {reason}. Remove it.")
        return claim

    def _tests(self, key: str, value: str | tuple[str, ...] | None, framework: Framework) -> tuple[str, ...]:
        tests = _listed(value)
        if tests:
            with self._at(self._where(key)):
                tests = tuple(
                    test if framework.ids.file_of(test) is None else self._paths.test_id(test) for test in tests
                )
                if len(set(tests)) < len(tests):
                    raise FalsifyError(f"`{key}` repeats {quoted(Counter(tests).most_common(1)[0][0])}.")
        return tests

    def _arguments(self, framework: Framework, claim: Claim) -> tuple[str, ...]:
        suite = self._get("suite")
        if suite is None:
            if claim.expect == "green":
                example = '["tests"]' if framework.suite_is_paths else "[]"
                self._complain(
                    self._path, f'`expect = "green"` needs the tests that must pass, such as `suite = {example}`.'
                )
            return ()
        with self._at(self._where("suite")):
            if not suite and framework is registry.PYTEST:
                raise FalsifyError("`suite` is empty. Name test files or folders, or remove it.")
            return tuple(self._paths.argument(word, framework.suite_is_paths) for word in _listed(suite))
        return ()

    def _env(self) -> tuple[tuple[str, str], ...]:
        env: dict[str, str] = {}
        for path, table in (((), self._defaults), (self._path, self._table)):
            for name, value in (table.env or {}).items():
                if not name or "=" in name or "\0" in name:
                    self._complain((*path, "env", name), f"{quoted(name)} cannot be the name of a variable in `env`.")
                env[name] = value
        return tuple(sorted(env.items()))


def _listed(value: str | tuple[str, ...] | None) -> tuple[str, ...]:
    return (value,) if isinstance(value, str) else value or ()


def _fewest_failures(falsifiers: tuple[str, ...]) -> int:
    """One failure can satisfy a pattern, a parametrised test and one of its cases all at once."""
    literal = {test for test in falsifiers if "*" not in test}
    return len(literal - {test.partition("[")[0] for test in literal if "[" in test})
