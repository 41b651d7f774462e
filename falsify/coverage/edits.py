"""What the map says of a mutant: which tests it can affect, and what kind of survivor it is."""

from collections.abc import Sequence
from contextlib import suppress

from falsify import languages
from falsify.languages import BadSnippet, Sources, Stale
from falsify.languages.model import Span
from falsify.languages.python import effects, kinds
from falsify.languages.source import Source, exclusively, load
from falsify.languages.splices import shared_ends
from falsify.model import Edit
from falsify.model.coverage import Coverage, Tests
from falsify.model.receipt import Survival

_TEXTUAL = ("text", "patch", "revert")


def tests_affected(coverage: Coverage, edit: Edit, sources: Sources) -> Tests | None:
    """The tests before whose first the edit certainly makes no difference. If there are none, it needs no run.

    Later tests may still notice it through state that those leave, such as a cache. None where nothing is certain:
    a test may read the file as text, or the edit acts without running, as one that makes a name local does.
    """
    path = edit.file or ""
    if edit.kind in _TEXTUAL or not coverage.file(path).is_only_run:
        return None
    found: set[str] = set()
    with exclusively(), suppress(Stale, BadSnippet, RecursionError):
        source, kind = load(path, sources.read(path) or b""), kinds.of(edit)
        kind.check(edit)
        changes = [kind.rewrite(edit, source, match).substitutions for match in kind.locate(edit, source)]
        if effects.acts_without_running(source, changes):
            return None
        for span in _spans(edit, source, sources):
            tests = coverage.tests_reaching_span(path, *span)
            branch = coverage.branch_at(path, *span) if edit.kind == "delete_guard" else None
            if branch and branch.condition.is_inert:
                tests = branch.true if branch.condition.acts_when else branch.false
            if tests is None:
                return None
            found |= tests
        return frozenset(found)
    return None


def is_never_called(coverage: Coverage, sources: Sources, path: str, function: str) -> bool:
    """Whether it is known that no test calls the function with this dotted name."""
    return survival(coverage, [Edit("stub", ("None",), path, function)], sources) == "not-reached"


def survival(coverage: Coverage, edits: Sequence[Edit], sources: Sources) -> Survival | None:
    """Why a mutant that no test catches survives, if the map tells."""
    found: set[Survival | None] = set()
    for edit in edits:
        try:
            with exclusively():
                source = load(edit.file or "", sources.read(edit.file or "") or b"")
                found.update(_survival(coverage, edit, span) for span in _spans(edit, source, sources))
        except (Stale, BadSnippet):  # it applies only after an earlier edit
            found.add(None)
    order: tuple[Survival | None, ...] = ("unnoticed", None, "never-true", "not-reached")
    return next((kind for kind in order if kind in found), None)


def _survival(coverage: Coverage, edit: Edit, span: Span) -> Survival | None:
    path = edit.file or ""
    tests = coverage.tests_reaching_span(path, *span)
    if not tests:
        return None if tests is None else "not-reached"
    if edit.kind != "delete_guard":
        return "unnoticed"
    if not (branch := coverage.branch_at(path, *span)):
        return None
    acted, passed = (branch.true, branch.false) if branch.condition.acts_when else (branch.false, branch.true)
    if acted is None:
        return None
    return "unnoticed" if acted or passed == frozenset() else "never-true"  # with neither value, it raised


def _spans(edit: Edit, source: Source, sources: Sources) -> list[Span]:
    """The code that an edit changes: what its snippet matches, or else the stretch of text that differs."""
    data = sources.read(source.path) or b""
    if edit.kind not in ("patch", "revert", "stub", "swap"):
        places = languages.matches(edit, data)
        places = places[edit.occurrence - 1 : edit.occurrence] if isinstance(edit.occurrence, int) else places
        if not places:
            raise Stale("It matches nothing.")
        start = source.line_start
        return [(start(at.line) + at.column - 1, start(at.end_line) + at.end_column - 1) for at in places]
    change = languages.resolve([edit], sources).files.get(source.path)
    if change is None or change.after is None:
        raise Stale("It is not an edit of one file.")
    head, tail = shared_ends(source.text, load(source.path, change.after).text)
    return [(head, len(source.text) - tail)]
