"""Runs that several mutants share: which may share one, and making it.

in-turn    One cold process switches each mutant on and off in turn.
together   Mutants that have passed the tests that reach them meet the whole suite at once.
control    One run with no mutant follows several confirming runs.
"""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import NamedTuple, get_args

from msgspec.structs import replace as with_fields

from falsify.engine import stages
from falsify.engine.pool import Worker
from falsify.engine.trial import Trial
from falsify.languages.splices import shared_ends
from falsify.model import Suite
from falsify.model.receipt import Route
from falsify.model.run import Run
from falsify.model.words import plural
from falsify.proof import Request
from falsify.proof.evidence import PURPOSES, WARM_ROUTES
from falsify.runners.base import Job, Turn

MOST_IN_TURN = 64
SECONDS_IN_TURN_TO_CATCH, SECONDS_IN_TURN_TO_PROVE = 3.0, 0.5
"""How long the tests in one process may take. A proof's must not be much older than one of its own would be."""


class Waiting(NamedTuple):
    trial: Trial
    request: Request


Group = list[Waiting]


class Kind(NamedTuple):
    """What requests must have in common to share a run. They may be of several suites where `suite` is None."""

    suite: Suite | None
    setting: Hashable


def kind_of(trial: Trial, request: Request) -> Kind | None:
    """None if the request needs a run of its own, at once."""
    suite, policy = trial.mutant.suite, trial.policy
    route = "fresh" if request.purpose == "together" else request.route  # that run takes its members' coldest
    common = request._replace(route=route, tests=None, number=1, repeats=0)
    setting = common, policy.skips_red, policy.exact, trial.submission.switches
    kind = Kind(suite, setting)
    if request.purpose == "in-turn":
        return _across_suites(trial, kind)
    if request.purpose == "together":
        return kind if _splice(trial) else None
    if request.purpose == "mutant" and request.tests is None and trial.subject.stages and not policy.exact:
        return kind  # it shares nothing, but waits while the quicker runs of other mutants give more verdicts
    if request.purpose != "control" or request.alone or request.route in WARM_ROUTES:
        return None
    # What a run has left outside its tree, another mutant's run could remove.
    if any(run.footprint.resources or run.footprint.is_opaque for run in trial.evidence.values()):
        return None
    # In a stage, a test may have failed for want of another, which a shared run could have in it.
    if trial.subject.stages or request.tests is None:
        return Kind(suite, (setting, request.tests))
    return _across_suites(trial, Kind(suite, (setting, "chosen")))


def _across_suites(trial: Trial, kind: Kind) -> Kind:
    """Runs of chosen tests can be shared between suites that are only lists of Python files."""
    suite, entries = trial.mutant.suite, trial.engine.snapshot.listing.entries
    names_only_files = suite.args and all(arg.endswith(".py") and arg in entries for arg in suite.args)
    return Kind(None, (kind.setting, with_fields(suite, args=()))) if names_only_files else kind


def groups(waiting: Group) -> list[Group]:
    """Divide requests of one kind among as few runs as can answer them."""
    purpose = waiting[0].request.purpose
    if purpose == "mutant":
        return [[each] for each in waiting]
    return _in_turn_groups(waiting) if purpose == "in-turn" else _apart(waiting) if purpose == "together" else [waiting]


def is_full(waiting: Group) -> bool:
    """Whether it is no use to wait for more requests of this kind."""
    return waiting[0].request.purpose == "in-turn" and len(_in_turn_groups(waiting)) > 1


def answer(worker: Worker, group: Group) -> None:
    """Add a run to the evidence of each trial, or at least of the first."""
    trial, request = group[0]
    if len(group) == 1:
        trial.carry_out(worker, request)
    else:
        {"in-turn": _take_turns, "together": _run_together, "control": _run_control}[request.purpose](worker, group)


def _run(worker: Worker, group: Group, job: Job) -> Run:
    trial, request = group[0]
    why = f"{plural(len(group), 'mutant')}: {PURPOSES[request.purpose]}"
    return worker.run(job, request.alone, why) if request.is_mutated else trial.run(worker, job, request, why)


def _joined(jobs: Sequence[Job]) -> Job:
    """One job with the tests of them all."""
    suites = dict.fromkeys(job.suite for job in jobs)
    files = tuple(dict.fromkeys(arg for suite in suites for arg in suite.args))
    return replace(
        jobs[0],
        suite=with_fields(jobs[0].suite, args=files) if len(suites) > 1 else jobs[0].suite,
        seconds=max(job.seconds for job in jobs),
        cpu_seconds=max(job.cpu_seconds for job in jobs),
        only=None if jobs[0].only is None else frozenset().union(*(job.only or () for job in jobs)),
        contents={path: data for job in jobs for path, data in job.contents.items()},
        statements=any(job.statements for job in jobs),
        watch=tuple({path for job in jobs for path in job.watch}),
        watch_collection=any(job.watch_collection for job in jobs),
    )


def _run_control(worker: Worker, group: Group) -> None:
    run = _run(worker, group, _joined([trial.job(request) for trial, request in group]))
    for trial, request in group:
        if run.is_green or request.tests is None:
            trial.evidence[request] = run
        else:
            trial.carry_out(worker, request)


def _in_turn_groups(waiting: Group) -> list[Group]:
    trial = waiting[0].trial
    budget = SECONDS_IN_TURN_TO_PROVE if trial.policy.exact else SECONDS_IN_TURN_TO_CATCH
    budget, spent = max(budget, stages.overhead_of(trial.baseline)), 0.0
    found: list[Group] = [[]]
    for each in waiting:
        seconds = (each.request.repeats + 3) * stages.seconds_of(each.trial.baseline, each.request.tests or ())
        if found[-1] and (spent + seconds > budget or len(found[-1]) == MOST_IN_TURN):
            found.append([])
            spent = 0.0
        found[-1].append(each)
        spent += seconds
    return found


def _take_turns(worker: Worker, group: Group) -> None:
    """If the process ends early, those whose turns had not come get no answer, and ask again.

    Mutants with the same tests follow each other, so that one turn with no mutant serves the two beside it.
    """
    places = {tests: place for place, tests in enumerate(dict.fromkeys(request.tests for _, request in group))}
    group = sorted(group, key=lambda each: places[each.request.tests])
    jobs = [trial.job(request) for trial, request in group]
    turns: list[Turn] = []
    ends = []
    for job in jobs:
        turns += job.turns[1:] if turns and turns[-1] == job.turns[-1] else job.turns
        ends.append(len(turns))
    run = _run(worker, group, replace(_joined(jobs), turns=tuple(turns)))
    for (trial, request), job, end in zip(group, jobs, ends, strict=True):
        own = run.turns[end - len(job.turns) : end]
        trial.evidence[request] = with_fields(run, turns=own, seconds=run.seconds / len(group))
        if len(own) < len(job.turns) and run.turns:
            return


class _Splice(NamedTuple):
    """What a mutant puts in place of the lines of a file from `start` up to `end`."""

    path: str
    start: int
    end: int
    lines: list[bytes]

    def meets(self, other: "_Splice") -> bool:
        return self.path == other.path and self.start <= other.end and other.start <= self.end


def _splice(trial: Trial) -> _Splice | None:
    """None unless the mutant changes the text of one file."""
    (path, (before, after)), *others = trial.mutation.files.items()
    if others or type(before) is not bytes or type(after) is not bytes:
        return None
    old, new = before.splitlines(keepends=True), after.splitlines(keepends=True)
    head, tail = shared_ends(old, new)
    return _Splice(path, head, len(old) - tail, new[head : len(new) - tail])


class _Company:
    """Mutants that can be in one run. Each has a test that reaches it and no other, so that none hides another."""

    def __init__(self) -> None:
        self.members: Group = []
        self._splices: list[_Splice] = []
        self._reaching: set[str] = set()
        self._own_tests: list[frozenset[str]] = []

    def try_adding(self, member: Waiting, splice: _Splice, reaching: frozenset[str]) -> bool:
        if any(map(splice.meets, self._splices)):
            return False
        if reaching and (reaching <= self._reaching or any(own <= reaching for own in self._own_tests)):
            return False
        if reaching:
            self._own_tests = [*(own - reaching for own in self._own_tests), reaching - self._reaching]
            self._reaching |= reaching
        self.members.append(member)
        self._splices.append(splice)
        return True


def _apart(waiting: Group) -> list[Group]:
    companies: list[_Company] = []
    for each in waiting:
        splice, submission = _splice(each.trial), each.trial.submission
        reaching = frozenset(() if submission.is_no_finding else submission.reaching or ())
        if splice and not any(company.try_adding(each, splice, reaching) for company in companies):
            companies.append(_Company())
            companies[-1].try_adding(each, splice, reaching)
    return sorted((company.members for company in companies), key=len, reverse=True)


def _run_together(worker: Worker, group: Group) -> None:
    """If anything fails, each half of the group is tried by itself."""
    originals = {path: change.before or b"" for trial, _ in group for path, change in trial.mutation.files.items()}
    lines = {path: data.splitlines(keepends=True) for path, data in originals.items()}
    for splice in sorted(filter(None, (_splice(trial) for trial, _ in group)), reverse=True):
        lines[splice.path][splice.start : splice.end] = splice.lines
    group = sorted(group, key=lambda each: get_args(Route).index(each.request.route), reverse=True)
    first, asked = group[0]  # the coldest route is sound for them all
    run = _run(worker, group, replace(first.job(asked), contents={path: b"".join(lines[path]) for path in lines}))
    if first.is_green(run, asked):
        for trial, request in group:
            trial.evidence[request] = run
    else:
        answer(worker, group[: len(group) // 2])
        answer(worker, group[len(group) // 2 :])
