"""`falsify add`: from what was typed to a mutant in a spec."""

import os
import re
import shlex
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from dataclasses import replace as with_fields
from itertools import count
from pathlib import Path
from typing import Literal, NamedTuple

from msgspec.structs import replace

from falsify import languages, spec
from falsify.commands.authoring import diffs
from falsify.commands.authoring.last_receipt import LastReceipt
from falsify.commands.authoring.outcome import PinResult
from falsify.commands.authoring.pin import judge_as_survivor
from falsify.engine.progress import ProgressFactory
from falsify.model import Edit, Mutant, Project, Runner
from falsify.model.errors import Exit, FalsifyError, did_you_mean
from falsify.model.forms import EditKind
from falsify.model.ids import PathIds
from falsify.model.words import code, preformatted
from falsify.pinning import anchors, inference, locating, reverts
from falsify.pinning.overlay import Overlay
from falsify.pinning.saving import SpecEntry, save
from falsify.runners import registry
from falsify.scratch.listing import Listing
from falsify.scratch.sources import Folder
from falsify.spec import rendering, runner, writing
from falsify.spec.paths import Paths
from falsify.spec.project import SPECS, refuse_other_project
from falsify.system import git


@dataclass(frozen=True)
class AddRequest:
    """What was typed. With no `edit`, `tables` or `diff`, the guard at `target` is meant."""

    start: Path
    target: str | None = None
    edit: tuple[EditKind, tuple[str, ...]] | None = None
    diff: bytes | None = None
    scope: str | None = None
    occurrence: int | Literal["all"] | None = None
    id: str | None = None
    why: str | None = None
    suite: Sequence[str] = ()
    spec: str | None = None
    runner: str | None = None
    tables: Sequence[str] = ()
    """Edits as inline TOML tables."""
    accept: str | None = None
    """The reason, if it is to be accepted as a survivor."""

    def names_a_row(self, project: Project) -> bool:
        """Whether `target` may be the id of a row in the last receipt, since it is no file and has no edit."""
        target = self.target or ""
        return self.edit is None and not any(os.path.lexists(folder / target) for folder in (self.start, project.root))


class Added(NamedTuple):
    """The mutant that was asked for. If it is not new, a spec has it already."""

    mutant: Mutant
    is_new: bool
    mutation: languages.Mutation
    in_place: Sequence[str]
    """The files that have the edit in the working tree."""
    files: Mapping[str, bytes] = {}
    """What is written with a new mutant: its patch, or copies of the files that it reverts to."""


class Unviable(FalsifyError):
    """The edit can be made, and its result cannot run."""


class _Requested(NamedTuple):
    """The change that the user asked for. `edits` is empty for one that only `patch` can express."""

    edits: tuple[Edit, ...]
    mutation: languages.Mutation
    sources: languages.Sources
    patch: bytes = b""
    is_in_place: bool = False


def add(project: Project, request: AddRequest) -> Added:
    """Write the mutant with no claim, unless a spec has the same one."""
    added = _prepare(project, request, LastReceipt(project))
    if added.is_new:
        save(project, [SpecEntry(added.mutant, files=added.files)])
    return added


def accept(project: Project, request: AddRequest, track: ProgressFactory) -> PinResult:
    """Write the mutant as green, but only once it has been seen to survive: in the last receipt, or else now."""
    receipt, reason = LastReceipt(project), request.accept or ""
    mutant, is_new, mutation, in_place, files = _prepare(project, request, receipt)
    if in_place:
        raise FalsifyError("The edit is still in your working tree. Save the diff, undo the edit, and give that file.")
    result = receipt.acceptance(mutant, mutation, reason) or judge_as_survivor(project, mutant, reason, files, track)
    if not result.is_proved:
        return PinResult(mutant, "not accepted", result.row, [*result.notes, "Nothing is written."])
    if result.mutant.claim.expect != "green":
        advice = "A test catches it, so it is no survivor and nothing is written. To pin it, leave out `--accept`."
        return PinResult(mutant, "not accepted", result.row, [advice], Exit.NOT_PROVED)
    sources = Overlay(Folder(project.root, project.root), files)
    green = replace(result.mutant, edits=anchors.within_their_defs(mutant.edits, sources))
    save(project, [SpecEntry(green, None if is_new else mutant, files)], sources)
    return PinResult(green, "accepted", result.row, list(result.notes))


def _prepare(project: Project, request: AddRequest, receipt: LastReceipt) -> Added:
    """Work out the mutant, and write nothing."""
    row = receipt.row(request.target) if request.names_a_row(project) and request.target else None
    existing = spec.load(project)
    try:
        if request.diff is not None:
            requested = _from_diff(project, request.diff)
        elif row and any(row.edits == other.edits for other in existing):
            requested = _from_edits(project, row.edits)
        elif tables := request.tables or list(map(rendering.edit_text, row.edits if row else ())):
            requested = _from_edits(project, writing.parse_edits(project, tables))  # which keeps paths in the project
        else:
            requested = _from_edits(project, [_from_flags(project, request)])
    except languages.BadSnippet as error:
        raise FalsifyError(str(error)) from error
    except languages.Stale as stale:
        fix = re.sub(
            r"`(in|occurrence)(?: = ([^`]+))?`", lambda key: f"`--{' '.join(filter(None, key.groups()))}`", stale.fix
        )
        raise FalsifyError(preformatted(f"{stale.cause} {fix}\n{stale.excerpt}")) from stale
    mutation = requested.mutation
    if mutation.defect:
        raise Unviable(f"{mutation.defect} That would be unviable, so nothing is written: choose another edit.")
    in_place = sorted(mutation.files) if requested.is_in_place else []
    if same := anchors.duplicate_of(mutation.files, existing, requested.sources):
        return Added(same if same.claim.is_pinned else _with_suite(project, same, request), False, mutation, in_place)

    if row and request.id is None and all(other.id != row.id for other in existing):
        request = with_fields(request, id=row.id)
    if row and request.runner is None and row.runner in (*registry.BUILT_IN, *project.config.runners):
        request = with_fields(request, runner=row.runner)
    mutant = _with_suite(project, _draft(project, request, requested, existing), request)
    files = reverts.copies(project, mutant.edits) if requested.edits else {mutant.edits[0].args[0]: requested.patch}
    return Added(mutant, True, mutation, in_place, files)


def _from_edits(project: Project, changes: Sequence[Edit]) -> _Requested:
    """Resolve the edits. A revision becomes its commit, since a branch's name or `HEAD~1` will soon mean another."""
    sources = Folder(project.root, project.root)
    languages.resolve(changes, sources)  # an error then quotes the revision as it was typed
    fixed = tuple(
        replace(edit, args=(git.commit(project.root, edit.args[0]),)) if edit.kind == "revert" else edit
        for edit in changes
    )
    return _Requested(fixed, languages.resolve(fixed, sources), sources)


def _from_flags(project: Project, request: AddRequest) -> Edit:
    """The edit that `FILE:LINE` and the flags describe."""
    place = re.fullmatch(r"(?s)(.*?)(?::(\d{1,9})(?::\d+)?:?)?", request.target or "")
    assert place
    path, line = Paths(project).copied(_from_root(project, request, place[1])), int(place[2]) if place[2] else None
    sources = Folder(project.root, project.root)
    data = sources.read(path)
    if data is None:
        raise _no_file(project, path)
    refuse_other_project(project, path)
    if request.edit is None:
        edit = locating.guard_at(path, data, line, request.occurrence)
        edit = _within(request.scope, edit, sources) if request.scope else edit
    else:
        edit = Edit(*request.edit, path, request.scope, request.occurrence)
        if edit.kind in ("stub", "revert") and edit.occurrence:
            raise FalsifyError(f"`--{edit.kind}` has no matches for `--occurrence` to choose from.")
        if edit.kind == "stub" and line is None and not edit.scope:
            raise FalsifyError("`--stub` needs a line of the function, or `--in NAME`.")
        edit = edit if line is None else locating.edit_at(edit, data, line, sources)
    return edit


def _no_file(project: Project, path: str) -> FalsifyError:
    if (project.root / path).is_dir():
        search = code(shlex.join(["falsify", "discover", path]))
        return FalsifyError(f"{code(path)} is a folder. Give FILE:LINE, or have {search} find the lines.")
    files = Listing(project.root, project.config).files()
    # Reports show a file by its name alone, so that is often what gets typed.
    namesake = next((file for file in files if file.endswith(f"/{path}")), path)
    hint = did_you_mean(namesake, [*files, *LastReceipt(project).ids])
    hint = hint or " Give FILE:LINE, such as src/cart.py:12, or the id of a row from the last `falsify prove`."
    return FalsifyError(f"there is no file {code(path)}.{hint}")


def _from_diff(project: Project, patch: bytes) -> _Requested:
    """The change that a diff makes: as a structural edit if one is found, and otherwise as a patch."""
    made = diffs.read(project, patch)
    paths = Paths(project)
    (path, (before, after)), *others = [(paths.copied(name), change) for name, change in made.mutation.files.items()]
    if not others and before is not None and after is not None:
        if inference.same_tree(path, before, after):
            raise FalsifyError(f"the diff changes only layout or comments in {code(path)}, so no test could notice it.")
        if edit := inference.infer(path, before, after, made.sources):
            return _Requested(
                (edit,), languages.resolve([edit], made.sources), made.sources, is_in_place=made.is_in_place
            )
    return _Requested((), made.mutation, made.sources, made.patch, made.is_in_place)


def _draft(project: Project, request: AddRequest, requested: _Requested, existing: Sequence[Mutant]) -> Mutant:
    """The new mutant. It runs as the spec's defaults say, or else as the other mutants of its file do."""
    site = requested.mutation.sites[0]
    siblings = anchors.siblings(site.file, existing)
    name = _spec_name(project, request) if request.spec else None
    model = name or (siblings[0].spec if siblings else anchors.spec_for(project, site.file, existing))
    default = writing.inherited(project, model, site.file)
    suite, is_declared = default.suite, default.suite_declared
    if siblings and suite.runner == registry.for_mutant(project, site.file, ()) != siblings[0].suite.runner:
        suite, is_declared = siblings[0].suite, siblings[0].suite_declared
    if (chosen := _runner(project, request, site.file, suite.runner)) != suite.runner:
        suite, is_declared = replace(suite, runner=chosen), False
    suite = suite if is_declared else replace(suite, args=registry.default_suite(project, chosen, (), site.file))
    name = name or anchors.spec_for(project, site.file, existing, suite)

    taken = {mutant.id: mutant.spec for mutant in existing}
    if request.id in taken:
        raise FalsifyError(f"{code(taken[request.id])} has another mutant {code(request.id)}. Choose a new `--id`.")
    scope = languages.scope_at(site.file, requested.mutation.files[site.file].before or b"", site.line)
    changes = requested.edits or (Edit("patch", (), site.file),)
    id = anchors.readable_id(changes[0], taken, scope) if request.id is None else request.id
    if not requested.edits:
        changes = (Edit("patch", (_patch_name(project, id),)),)
    elif request.spec and len(changes) == 1 and (default_scope := default.edits[0].scope):
        changes = (_within(default_scope, changes[0], requested.sources),)
    return Mutant(id, name, changes, suite=suite, suite_declared=is_declared, why=request.why)


def _runner(project: Project, request: AddRequest, file: str, default: Runner) -> Runner:
    """The runner that was asked for, or that a spec gives, or else the one that the file and `--suite` point to."""
    if request.runner:
        return runner.named(request.runner, project.config)
    if default != registry.for_mutant(project, file, ()):
        return default
    return registry.for_mutant(project, file, [_from_root(project, request, word) for word in request.suite])


def _within(scope: str, edit: Edit, sources: languages.Sources) -> Edit:
    """The edit with this `in`, if that makes no difference to it."""
    with suppress(languages.Stale):
        scoped = replace(edit, scope=scope)
        if languages.resolve([scoped], sources).files == languages.resolve([edit], sources).files:
            return scoped
    return edit


def _with_suite(project: Project, mutant: Mutant, request: AddRequest) -> Mutant:
    """The mutant with the suite that `--suite` gives, if it gives one."""
    if not request.suite:
        return mutant
    paths, framework = Paths(project), registry.framework(mutant.suite.runner)
    typed = [_from_root(project, request, word) if framework.suite_is_paths else word for word in request.suite]
    args = tuple(paths.argument(word, framework.suite_is_paths) for word in typed)
    for path in framework.paths_in(args[:1]):  # a later word may be an option's value
        if not (project.root / path).exists():
            raise FalsifyError(f"`--suite` has {code(args[0])}, and there is no such file or folder.")
    if not framework.paths_in(args):  # options alone apply to all the tests around the file
        whole = registry.default_suite(project, mutant.suite.runner, (), mutant.edits[0].file)
        args = (*(arg for arg in whole if arg not in args), *args)
    return replace(mutant, suite=replace(mutant.suite, args=args), suite_declared=True)


def _from_root(project: Project, request: AddRequest, typed: str) -> str:
    """A path is taken from the current folder if it exists there, and otherwise from the project root."""
    file = PathIds().file_of(typed)
    here = request.start.resolve() / file
    if not file or request.start.resolve() == project.root or not os.path.exists(here):
        return typed
    return os.path.relpath(here, project.root) + typed.removeprefix(file)


def _spec_name(project: Project, request: AddRequest) -> str:
    typed = os.path.normpath(_from_root(project, request, request.spec or ""))
    typed = os.path.relpath(typed, project.root) if os.path.isabs(typed) else typed
    name = typed if "/" in typed else f"{SPECS}/{typed}"
    return name if name.lower().endswith(".toml") else f"{name}.toml"


def _patch_name(project: Project, id: str) -> str:
    stem = re.sub(r"[^\w-]+", "-", id)[:60].strip("-") or "patch"
    names = (f"{SPECS}/{stem}{f'-{number}' if number > 1 else ''}.diff" for number in count(1))
    return Paths(project).copied(next(name for name in names if not os.path.lexists(project.root / name)))
