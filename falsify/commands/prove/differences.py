"""The search for inputs as `prove` uses it: a difference explains a survivor, and sharp inputs clear a rewrite."""

from collections.abc import Collection, Sequence

from falsify import languages
from falsify.changes.hunks import Hunk
from falsify.changes.undo import undo
from falsify.commands.prove.subproject import SubProject
from falsify.commands.prove.table import Judged, Table
from falsify.engine.progress import ProgressFactory
from falsify.engine.scheduler import Scheduler
from falsify.inputs.survivors import Explanation, Survivor, explain, survivor_of
from falsify.model.notes import NOTES
from falsify.proof import differences

_WHOLE = "{} as a whole"


def explain_survivors(scheduler: Scheduler, sub: SubProject, table: Table, track: ProgressFactory) -> None:
    """Give survivors their differences, and settle those whose being a finding depends on the search."""
    missed = [each for each in table.judged if each.sub is sub and each.row.verdict == "survived"]
    open_ones = [each for each in missed if differences.is_worth_searching(each.row, each.planned.note)]
    undone = {hunk for each in missed for hunk in each.planned.undone}
    wholes = {each: _whole_rewrite(sub, each.planned.undone, undone) for each in open_ones if _may_be_rewrite(each)}
    survivors = {each.id: each for judged in open_ones for each in _survivors(scheduler, judged, wholes.get(judged))}
    found = explain(scheduler, list(survivors.values()), track)
    cleared: dict[Hunk, differences.Clearance] = {}
    for judged in open_ones:
        row, own = judged.row, found.get(judged.row.id, Explanation())
        differences.record_difference(row, own.difference)
        if verdict := found.get(_WHOLE.format(row.id), own).clearance:
            judged.is_cleared = differences.record_clearance(row, verdict)
            cleared |= dict.fromkeys(wholes[judged] if judged.is_cleared else (), verdict)
    for judged in missed:
        verdicts = [cleared.get(hunk) for hunk in judged.planned.hunks]
        if not judged.row.finding or not verdicts or not verdicts[0] or None in verdicts:
            continue
        if judged.planned.kind == "undo":  # half of a rewrite, which was cleared as a whole
            judged.row.difference = None
            judged.is_cleared = differences.record_clearance(judged.row, verdicts[0])
        else:
            differences.record_older_gap(judged.row, NOTES["older-gap"])
    if any(name not in found and survivor.is_decisive for name, survivor in survivors.items()):
        raise TimeoutError  # the result depends on an answer for which there was no time


def _may_be_rewrite(judged: Judged) -> bool:
    return judged.planned.kind == "undo" and bool(judged.planned.undone) and not judged.planned.note


def _survivors(scheduler: Scheduler, judged: Judged, whole: Collection[Hunk] | None) -> Sequence[Survivor]:
    """The mutant; and if it undoes only some of a rewrite, the version with all of that undone."""
    name, suite, sources = judged.row.id, judged.sub.suite, scheduler.engine.sources
    if not (own := survivor_of(name, suite, judged.planned.edits, sources)):
        return []
    own = own._replace(is_decisive=whole is not None or bool(judged.planned.note))
    if whole is None or whole == judged.planned.undone:
        return [own._replace(is_undo=whole is not None and bool(languages.language_of(own.path, own.data)))]
    wider = survivor_of(_WHOLE.format(name), suite, undo(judged.sub.pieces, frozenset(whole)), sources)
    return [own, *([wider._replace(is_undo=True, is_decisive=True, has_run=False)] if wider else [])]


def _whole_rewrite(sub: SubProject, hunks: frozenset[Hunk], undone: Collection[Hunk]) -> frozenset[Hunk]:
    """The hunks with what belongs to them, if that too can be undone unnoticed.

    That is the new functions that they call. For hunks that only add or only remove, it is the rest of the function.
    """
    added = {hunk.new[0].name: hunk for hunk in sub.pieces.main if hunk.role == "added" and hunk.new}
    group = list(hunks)
    if not (any(hunk.old for hunk in hunks) and any(hunk.new for hunk in hunks)):
        functions = {(hunk.place.path, hunk.place.function) for hunk in hunks if hunk.place.function}
        group += [each for each in undone if (each.place.path, each.place.function) in functions and each not in hunks]
    for hunk in group:
        for name in sorted(hunk.new_words & added.keys()):
            group += [each for each in sub.pieces.hunks if name in each.new_words and each not in group]
    is_one_file = len({hunk.place.path for hunk in group}) == 1
    return frozenset(group) if is_one_file and all(each.role == "added" or each in undone for each in group) else hunks
