"""The rule of proof: from the runs so far to the next run that is needed, or to the verdict.

Each call goes through the rule from its start, and stops at the first run that the evidence lacks. So the rule reads as
a list of steps, and none can be passed over: `proved` is reached only by way of every run that it needs.
"""

from typing import NamedTuple

from msgspec.structs import replace

from falsify.model import Claim
from falsify.model.receipt import Obligation, Route
from falsify.model.run import Run
from falsify.proof import claims, misfits, reading, verdict
from falsify.proof.baseline import obstacle
from falsify.proof.evidence import WARM_ROUTES, Decision, Evidence, MissingRun, Policy, Purpose, Request, Subject, need
from falsify.proof.judgement import Judgement

WHOLE_CONFIRMATIONS = 2
"""Runs of the whole suite that must outweigh one in which the falsifiers, by themselves, did not fail."""


def decide(policy: Policy, subject: Subject, evidence: Evidence) -> Request | Decision:
    """The next run to make and add to `evidence`, or else the verdict."""
    routes = subject.routes if allows_warm(policy, subject.claim) else _cold(subject.routes)
    step: _Setting | Decision = _Setting(routes[0], alone=False)
    try:
        while isinstance(step, _Setting):
            step = _Attempt(policy, subject, evidence, step).judge()
    except MissingRun as missing:
        return missing.request
    return step


def allows_warm(policy: Policy, claim: Claim) -> bool:
    """Whether a warm run may come first. Repeats share no import, and a green claim has no failure to confirm."""
    return policy.whole_runs == 1 and claim.expect != "green"


class _Setting(NamedTuple):
    """How an attempt runs the suite. A later attempt is colder, or alone, so there are only a few."""

    route: Route
    alone: bool


class _Attempt:
    """Judges the mutant in one setting, or sets that setting's runs aside and names a more careful one."""

    def __init__(self, policy: Policy, subject: Subject, evidence: Evidence, setting: _Setting) -> None:
        self._policy, self._subject, self._evidence, self._setting = policy, subject, evidence, setting
        self._is_warm = setting.route in WARM_ROUTES
        self._cold_route = _cold(subject.routes)[0] if self._is_warm else setting.route
        self._red = self._already_red()
        self._runs: list[Run] = []
        """Every run that this attempt has looked at."""

    def judge(self) -> Decision | _Setting:
        claim, edited, route = self._subject.claim, self._subject.edited, self._setting.route
        seeds = range(self._policy.whole_runs)
        for seed in seeds:
            baseline = self._run("baseline", route, self._setting.alone, seed=seed)
            if found := obstacle(claim, edited, baseline):
                return self._after_red_baseline(baseline) or self._decision(found, claim, baseline)

        baseline = self._runs[0]
        alone = self._setting.alone or bool(baseline.footprint.resources)
        runs = [self._run("mutant", route, alone, seed=seed) for seed in seeds]
        first = runs[0]
        if not claim.is_pinned:
            claim = claims.derive(claim, first, baseline, runs)
        found = verdict.judge(claim, edited, baseline, runs, self._policy.exact)
        if found.verdict == "proved" and (beyond := verdict.fails_beyond(self._policy.may_fail, first)):
            return self._decision(beyond, claim, baseline, first)
        if found.verdict == "proved" and (unfit := misfits.unviable(self._policy, first)):
            return self._decision(unfit, claim, baseline, first)
        if found.verdict != "proved" or claim.expect == "green":
            return self._after_unconfirmed(found, runs) or self._decision(found, claim, baseline, first)

        named = frozenset([*first.running, *claims.FailureMatch(claim, baseline, first.failed).named])
        chosen = named if self._subject.can_select and not named >= baseline.results.keys() else None
        alone = alone or any(run.footprint.may_collide for run in self._runs)
        doubt = self._confirm(claim, baseline, first, chosen, alone)
        if doubt and (colder := self._set_aside(self._runs[len(seeds) :])):
            return colder
        if doubt and doubt.verdict == "flaky" and chosen:  # the falsifiers may need the tests before them
            doubt = self._confirm(claim, baseline, first, None, alone, WHOLE_CONFIRMATIONS)
        if not self._subject.claim.is_pinned:  # only now can it be seen which ids stay the same between processes
            mutated = [run for run in self._runs[len(seeds) : -1] if run.failed]
            claim = claims.derive(self._subject.claim, first, baseline, mutated)
        return self._decision(doubt or found, claim, baseline, first)

    def _confirm(
        self, claim: Claim, baseline: Run, first: Run, tests: frozenset[str] | None, alone: bool, times: int = 1
    ) -> Judgement | None:
        """See `tests` fail again in a cold process, and then pass with no mutant. Returns what speaks against that."""
        edited, route = self._subject.edited, self._cold_route
        repeats = []
        for number in range(1, times + 1):
            repeats.append(again := self._run("confirm", route, alone, tests, number=number))
            is_whole = tests is None and self._policy.exact
            if not verdict.repeats(claim, baseline, first, again, self._policy.exact, is_whole) or _collided(again):
                return verdict.machine_trouble(claim, again) or verdict.disagreement([first, *repeats])
        held_up = frozenset(test for test in first.collected if test not in first.results and test not in first.running)
        if claim.expect == "hang" and held_up and self._subject.can_select:
            rest = self._run("after-hang", route, alone, held_up)
            if found := verdict.after_hang(claim, baseline, rest):
                return found
        control = self._run("control", route, alone, tests)
        return (
            verdict.unrestored(claim, baseline, first, control)
            or verdict.unviable(claim, edited, [baseline, control], again)
            or reading.unread_failure(edited, baseline, again)
        )

    def _after_red_baseline(self, baseline: Run) -> _Setting | None:
        """A baseline may be red only because of its route, or because another worker disturbed it."""
        routes, (route, alone) = self._subject.routes, self._setting
        if baseline.is_green:
            return None
        if route != routes[-1]:
            return _Setting(routes[-1 if baseline.ending == "timeout" else routes.index(route) + 1], alone)
        return _Setting(route, True) if baseline.overlapped and baseline.ending != "timeout" and not alone else None

    def _after_unconfirmed(self, found: Judgement, runs: list[Run]) -> _Setting | None:
        """A verdict that no cold run confirms stands only if nothing but the mutant can have caused it."""
        if all(run.is_green for run in runs):
            shared_state = any(run.overlapped and run.footprint.resources for run in runs)
            return self._set_aside(runs) if shared_state else None
        claims_nothing = not self._policy.exact and found.verdict in ("unviable", "crashed", "timeout")
        return None if claims_nothing and not any(map(_collided, runs)) else self._set_aside(runs)

    def _set_aside(self, runs: list[Run]) -> _Setting | None:
        """The setting in which to start again, if these runs were warm or another worker may have disturbed them."""
        careful = _Setting(self._cold_route, self._setting.alone or any(map(_collided, runs)))
        return careful if careful != self._setting else None

    def _already_red(self) -> frozenset[str]:
        """What is red with no mutant, in the most careful setting. A falsifier is never left out."""
        if not self._policy.skips_red:
            return frozenset()
        usual = need(self._evidence, Request("baseline", *self._setting))
        if usual.ending != "finished" or not (usual.failed or usual.broken_modules):
            return frozenset()
        careful = need(self._evidence, Request("baseline", self._subject.routes[-1], alone=True))
        if not careful.counts.passed:
            return frozenset()  # nothing would be left, and the baseline's verdict says why
        falsifiers = claims.FailureMatch(self._subject.claim, careful, careful.failed).named
        return frozenset([*careful.failed, *careful.broken_modules]).difference(falsifiers)

    def _run(
        self,
        purpose: Purpose,
        route: Route,
        alone: bool,
        tests: frozenset[str] | None = None,
        seed: int = 0,
        number: int = 1,
    ) -> Run:
        red = frozenset() if purpose == "baseline" else self._red
        run = need(self._evidence, Request(purpose, route, alone, tests, seed, number, red))
        self._runs.append(_without(run, self._red))
        return self._runs[-1]

    def _decision(self, found: Judgement, claim: Claim, baseline: Run, run: Run | None = None) -> Decision:
        unchecked: set[Obligation] = {name for each in self._runs for name in each.unchecked}
        if run and reading.was_read(self._subject.edited, baseline, run) is None:
            unchecked.add("read")
        return Decision(found, claim, self._setting.route, baseline, run, frozenset(unchecked), self._red)


def _cold(routes: tuple[Route, ...]) -> tuple[Route, ...]:
    return tuple(route for route in routes if route not in WARM_ROUTES)


def _collided(run: Run) -> bool:
    """Whether another worker may have been using the same port, file or service during the run."""
    return run.overlapped and run.footprint.may_collide


def _without(run: Run, red: frozenset[str]) -> Run:
    """The run as if the tests and files in `red` were not in the suite. Any other broken file leaves it unbuilt."""
    broken = {path: why for path, why in run.broken_modules.items() if path not in red}
    if broken and run.ending == "finished":
        path, why = next(iter(broken.items()))
        run = replace(run, ending="unbuilt", problem="\n".join([f"{path} does not load", *why.splitlines()[-12:]]))
    if not red:
        return run
    return replace(
        run,
        collected=[test for test in run.collected if test not in red],
        results={test: result for test, result in run.results.items() if test not in red},
        broken_modules=broken,
        exit_failed=None if run.exit_failed else run.exit_failed,  # the red tests would explain a failing status
    )
