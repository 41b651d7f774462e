"""Choosing mutants by what is typed on the command line."""

import os
import re
from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from falsify.model import Mutant, Project
from falsify.model.errors import FalsifyError, did_you_mean
from falsify.model.spec import Runner
from falsify.model.words import code
from falsify.runners import registry
from falsify.spec.loading import spec_files
from falsify.spec.paths import Paths
from falsify.spec.project import SPECS
from falsify.spec.quoting import quoted

_EXAMPLE = """\
  [[mutant]]
  id = "negative-quantity"
  file = "src/shop/cart.py"
  delete_guard = "qty < 0"
  falsifier = "tests/test_cart.py::test_negative"\
"""


def select(project: Project, mutants: Sequence[Mutant], names: Sequence[str], start: Path) -> list[Mutant]:
    """The mutants that `names` stand for, each once and in the order of the specs. No names stand for all."""
    if not mutants:
        raise FalsifyError(
            f"there are no mutants in {project.root / SPECS}/*.toml. Run `falsify add FILE:LINE` on a guard, "
            f"or write a spec such as {SPECS}/cart.toml:\n\n{_EXAMPLE}"
        )
    if not names:
        return list(mutants)
    ids = {mutant.id for mutant in mutants}
    chosen: set[str] = set()
    for name in names:
        found = {name} if name in ids else _in_spec(project, mutants, name, start) or _matching(ids, name)
        if not found:
            specs = spec_files(project)
            meant = next((spec for spec in specs if spec in (f"{SPECS}/{name}", f"{SPECS}/{name}.toml")), name)
            editing = (mutant.spec for mutant in mutants if any(edit.file == name for edit in mutant.edits))
            hint = did_you_mean(next(editing, meant), [*sorted(ids), *specs])
            raise FalsifyError(f"{quoted(name)} selects no mutant.{hint or ' `falsify list` shows their ids.'}")
        chosen |= found
    return [mutant for mutant in mutants if mutant.id in chosen]


def _in_spec(project: Project, mutants: Sequence[Mutant], name: str, start: Path) -> set[str]:
    if not name:
        return set()
    specs = {spec: os.path.realpath(project.root / spec) for spec in spec_files(project)}
    for folder in (start, project.root):
        path = os.path.realpath(folder / name.replace("\\", "/"))
        if path == os.path.realpath(project.root / SPECS):
            return {mutant.id for mutant in mutants}
        if path in specs.values():
            if ids := {mutant.id for mutant in mutants if specs.get(mutant.spec) == path}:
                return ids
            raise FalsifyError(f"{quoted(name)} has no `[[mutant]]` table.")
    return set()


def _matching(ids: set[str], pattern: str) -> set[str]:
    glob = re.sub(r"[\[?]", r"[\g<0>]", pattern)
    return {name for name in ids if fnmatchcase(name, glob)}


def require_pinned(mutants: Sequence[Mutant]) -> None:
    """Refuse mutants that do not yet say which test must fail."""
    loose = [f"{quoted(mutant.id)} ({mutant.spec})" for mutant in mutants if not mutant.claim.is_pinned]
    if loose:
        more = f" and {len(loose) - 5} more" if len(loose) > 5 else ""
        raise FalsifyError(
            f"no falsifier is named for {', '.join(loose[:5])}{more}. "
            "Run `falsify pin` to write in the tests that fail, or add `falsifier` yourself. If it survives, "
            "write the missing test first, or remove the mutant."
        )


def suite_arguments(project: Project, start: Path, typed: Sequence[str], runner: Runner) -> tuple[str, ...]:
    """The runner's arguments for `--suite`. A path is from `start` if it exists there, and else from the root."""
    framework, paths, args = registry.framework(runner), Paths(project), []
    if not framework.suite_is_paths:
        return tuple(typed)
    for word in typed:
        file = framework.ids.file_of(word)
        is_here = file and start.resolve() != project.root and os.path.exists(start / file)
        args.append(paths.argument(os.path.join(start.resolve(), word) if is_here else word, True))
    # A later word may be the value of an option.
    if any(not os.path.exists(project.root / path) for path in framework.paths_in(args[:1])):
        raise FalsifyError(f"`--suite` has {code(typed[0])}, and there is no such file or folder.")
    return tuple(args)
