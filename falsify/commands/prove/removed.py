"""The defs and files that a change removes. Removing one matters only if something would still call it."""

from functools import partial

from falsify import languages
from falsify.changes.comparison import compare_lines
from falsify.changes.files import File
from falsify.changes.hunks import WORD, Hunk, Place, body_of, own_name, undone, walk
from falsify.commands.prove import mutants, reads
from falsify.commands.prove.mutants import Planned
from falsify.commands.prove.subproject import SubProject
from falsify.engine.coverage import coverage_of
from falsify.engine.scheduler import Scheduler
from falsify.model.coverage import Coverage


def plan_removed(scheduler: Scheduler, sub: SubProject, base: str) -> list[Planned]:
    """The mutants that put back what the tests would still run, or what overrode a method that is still called."""
    pieces = sub.pieces
    hunks = [hunk for hunk in pieces.removed if pieces.files[hunk.place.path].file.after is not None]
    contents = _with_defs_back(sub, hunks)
    # Nothing can call a plain function whose name no code has, so the run is spared where that is all that went.
    named = _names_in_use(scheduler, sub) if hunks else set()
    doubtful = [hunk for hunk in hunks if _is_method(hunk) or own_name(hunk.old[0]) in named]
    measure = partial(coverage_of, suite=sub.suite, paths=contents, contents=contents, baseline=sub.baseline)
    coverage = scheduler.call(measure) if doubtful else Coverage()
    found = []
    for hunk in doubtful:
        is_called = _is_reached(hunk, contents[hunk.place.path], coverage)
        is_override = bool(hunk.place.owner and hunk.place.owner.bases) and own_name(hunk.old[0]) in named
        if is_called or is_override:
            found.append(mutants.undoing(pieces, [hunk]))
        elif coverage.file(hunk.place.path).disturbed:  # a test may notice that it is there, as `hasattr` does
            found.append(mutants.undoing(pieces, [hunk], note="unused"))
    return found + _files_still_read(scheduler, sub, base)


def _files_still_read(scheduler: Scheduler, sub: SubProject, base: str) -> list[Planned]:
    """The mutants for removed files that the tests would read, as when the code finds its plugins in a folder.

    A renamed file that nothing loads now counts as removed. A compiler reads any source, so that shows nothing.
    """
    gone = [each for each in sub.code if each.file.after is None and each.hunks]
    renamed = (each.file for each in sub.code if each.file.origin and each.file.path in sub.unloaded)
    gone += [compare_lines(File(file.origin, file.before, None)) for file in renamed]
    gone = [each for each in gone if not each.file.path.endswith(reads.COMPILED)]
    if not gone:
        return []
    contents = {each.file.path: each.file.before for each in gone}
    run = scheduler.run(sub.suite, "the tests, with the removed files put back", contents, None, sub.baseline, False)
    read = [each for each in gone if each.file.path in run.loaded or (run.read and each.file.path in run.read)]
    return [mutants.whole_file(each, base, each.hunks if each in sub.code else ()) for each in read]


def _with_defs_back(sub: SubProject, hunks: list[Hunk]) -> dict[str, bytes]:
    contents = {}
    for path in {hunk.place.path for hunk in hunks}:
        source = sub.pieces.files[path].source
        text = undone(source.text, [hunk for hunk in hunks if hunk.place.path == path])
        contents[path] = text.encode(source.encoding, "surrogateescape")
    return contents


def _is_method(hunk: Hunk) -> bool:
    """A method may be called by a framework, or by the language itself."""
    return "." in hunk.old[0].name or (bool(hunk.place.scope) and not hunk.place.function)


def _is_reached(hunk: Hunk, data: bytes, coverage: Coverage) -> bool:
    path, scope = hunk.place.path, (*hunk.place.scope, hunk.old[0].name)
    try:
        outline = languages.outline(path, data)
    except languages.Stale:
        return False
    inside = (each for each, place in walk(outline, Place(path)) if place.scope[: len(scope)] == scope)
    return any(coverage.tests_reaching_span(path, *span) for span in map(body_of, inside) if span)


def _names_in_use(scheduler: Scheduler, sub: SubProject) -> set[str]:
    """The words in the sub-project's source, apart from its tests."""
    paths = (path for path in sub.inventory.sources if sub.inventory.role(path) == "source")
    texts = ((scheduler.engine.sources.read(path) or b"").decode(errors="replace") for path in paths)
    return {word for text in texts for word in WORD.findall(text)}
