"""The rule of proof: from the runs so far to the next run that is needed, or to the verdict.

Each call goes through the rule from its start, and stops at the first run that the evidence lacks. So the rule reads as
a list of steps, and none can be passed over: `proved` is reached only by way of every run that it needs.
"""

from typing import NamedTuple

from falsify.model import Claim
from falsify.model.receipt import Obligation, Route
from falsify.model.run import Run
from falsify.proof import claims, misfits, reading, subsets, verdict
from falsify.proof.baseline import obstacle
from falsify.proof.evidence import WARM_ROUTES, Decision, Evidence, MissingRun, Policy, Purpose, Request, Subject, need
from falsify.proof.judgement import Judgement

CONFIRMATIONS_AFTER_DOUBT = 4
"""For falsifiers that have had an earlier chance to fail, so that further chances add little to a false proof's."""


def decide(policy: Policy, subject: Subject, evidence: Evidence) -> Request | Decision:
    """The next run to make and add to `evidence`, or else the verdict."""
    try:
        return _Case(policy, subject, evidence).judge()
    except MissingRun as missing:
        return missing.request


def allows_warm(policy: Policy, claim: Claim) -> bool:
    """Whether a warm run may come first. Repeats share no import, and a green claim has no failure to confirm."""
    return policy.whole_runs == 1 and claim.expect != "green"


class _Setting(NamedTuple):
    """How an attempt runs its tests. A later attempt is colder, or alone, so there are only a few."""

    route: Route
    alone: bool


class _Case:
    """One pass through the rule: the stages in turn, and then the whole suite."""

    def __init__(self, policy: Policy, subject: Subject, evidence: Evidence) -> None:
        self.policy, self.subject, self.evidence = policy, subject, evidence
        self.mutated: list[Run] = []
        """The runs under the mutant that this pass has looked at."""

    def judge(self) -> Decision:
        may_share = self.subject.may_share
        for tests in self.subject.stages:
            attempt, found = self._settle(tests)
            if found.run is None or attempt.is_final(found):
                return found
            if not found.run.is_green:
                return self._settle()[1]
            may_share &= found.run.counts.skipped == found.baseline.counts.skipped  # new skips would split its group
        return self._settle(may_share=may_share)[1]

    def _settle(self, tests: frozenset[str] | None = None, may_share: bool = False) -> tuple["_Attempt", Decision]:
        subject = self.subject
        routes = subject.routes if allows_warm(self.policy, subject.claim) else _cold(subject.routes)
        step: _Setting | Decision = _Setting(routes[0], alone=False)
        while isinstance(step, _Setting):
            attempt = _Attempt(self, step, tests)
            step = attempt.judge(may_share)
        return attempt, step


class _Attempt:
    """Judges the mutant in one setting, or sets that setting's runs aside and names a more careful one.

    `tests` are a stage, which it takes for the suite. None stands for the whole suite.
    """

    def __init__(self, case: _Case, setting: _Setting, tests: frozenset[str] | None) -> None:
        self._policy, self._subject, self._evidence, self._mutated = (
            case.policy,
            case.subject,
            case.evidence,
            case.mutated,
        )
        self._setting, self._tests = setting, tests
        self._is_warm = setting.route in WARM_ROUTES
        self._cold_route = _cold(case.subject.routes)[0] if self._is_warm else setting.route
        self._red = self._already_red()
        self._xfailed: frozenset[str] = frozenset()
        self._runs: list[Run] = []
        """Every run that this attempt has looked at."""

    def judge(self, may_share: bool) -> Decision | _Setting:
        claim, edited, route = self._subject.claim, self._subject.edited, self._setting.route
        seeds = range(self._policy.whole_runs)
        for seed in seeds:
            baseline = self._run("baseline", route, self._setting.alone, seed=seed)
            if found := obstacle(claim, edited, baseline):
                return self._after_red_baseline(baseline) or self._decision(found, claim, baseline)

        if self._policy.skips_red and not claim.is_pinned and self._runs[0].counts.xfailed:
            results = self._runs[0].results
            self._xfailed = frozenset(test for test, result in results.items() if result.outcome == "xfailed")
        baseline = self._runs[0] if self._tests is None else subsets.only(self._runs[0], self._tests)
        if self._subject.is_unreached:
            return self._decision(verdict.judge(claim, edited, baseline, [baseline]), claim, baseline, baseline)
        alone = self._setting.alone or bool(baseline.footprint.resources)
        shared = self._run("together", route, alone) if may_share else None
        runs = [shared] if shared and shared.is_green else [self._first(alone, seed) for seed in seeds]
        first = runs[0]
        if not claim.is_pinned:
            claim = claims.derive(claim, first, baseline, runs, self._need_others())
        found = verdict.judge(claim, edited, baseline, runs, self._policy.exact)
        if found.verdict == "proved" and (beyond := verdict.fails_beyond(self._policy.may_fail, first)):
            return self._decision(beyond, claim, baseline, first)
        if found.verdict == "proved" and (unfit := misfits.unviable(self._policy, first)):
            return self._decision(unfit, claim, baseline, first)
        if found.verdict != "proved" or claim.expect == "green":
            stands = self._fails_alike_cold(found, claim, baseline, first)
            return (None if stands else self._after_unconfirmed(found, runs)) or self._decision(
                found, claim, baseline, first
            )
        return self._confirm(found, claim, baseline, runs)

    def is_final(self, found: Decision) -> bool:
        """Whether a stage's verdict is the mutant's.

        A hang, a crash or a failure that spoils the mutant may be due to the tests that the stage leaves out.
        """
        name, reason = found.judgement.verdict, found.judgement.reason
        code = reason.code if reason else ""
        # Where only some misfits spoil a mutant, a test in a later stage may still fail on its own check.
        is_last = self._subject.may_share and self._tests == self._subject.stages[-1]
        is_spoilt = code == "unrelated-failed" or (code == "misfit" and (is_last or self._policy.misfits == "never"))
        if name in ("timeout", "crashed") or is_spoilt:
            return self._run("control", self._setting.route, self._setting.alone, self._tests).is_green
        return name == "proved" or (name == "unviable" and code != "misfit")

    def _first(self, alone: bool, seed: int) -> Run:
        return self._run("mutant", self._setting.route, alone, self._tests, seed)

    def _confirm(self, found: Judgement, claim: Claim, baseline: Run, runs: list[Run]) -> Decision | _Setting:
        """The verdict for first runs that went as declared."""
        first = runs[0]
        named = frozenset([*first.running, *claims.FailureMatch(claim, baseline, first.failed).named])
        if turns := self._confirm_in_turn(claim, baseline, first, named):
            return self._decision(self._unfounded(claim, baseline, *turns) or found, claim, baseline, first)
        if self._subject.takes_turns and self._tests is not None:  # a test that is left out may prevent the failure
            return self._decision(verdict.disagreement([first]), claim, baseline, first)
        chosen = named if self._subject.can_select and not named >= baseline.results.keys() else self._tests
        doubt = self._confirm_cold(claim, baseline, first, named, chosen)
        if doubt and (colder := self._set_aside(self._runs[len(runs) :])):
            return colder
        if doubt and doubt.verdict == "flaky" and chosen != self._tests:  # they may need the tests before them
            doubt = self._confirm_cold(claim, baseline, first, named, self._tests)
        if not self._subject.claim.is_pinned:  # only now can it be seen which ids stay the same between processes
            mutated = [run for run in self._runs[len(runs) : -1] if run.failed]
            claim = claims.derive(self._subject.claim, first, baseline, mutated, self._need_others())
        return self._decision(doubt or found, claim, baseline, first)

    def _confirm_in_turn(
        self, claim: Claim, baseline: Run, first: Run, named: frozenset[str]
    ) -> tuple[list[Run], Run] | None:
        """See the tests pass, fail and pass in one cold process. If they do, returns the failing turns and the last.

        Tests that start programs or use outside files are slow and must run alone, so they take turns only where the
        other way is a run of the whole suite.
        """
        is_worth_it = self._tests is not None or not (first.footprint.resources or first.footprint.is_opaque)
        can_switch = self._subject.takes_turns and (self._is_warm or not self._policy.exact)
        is_possible = (can_switch or self._subject.may_take_turns) and claim.expect == "red"
        needed = self._needed(first, named)
        if not (is_possible and is_worth_it) or needed > self._policy.confirmations:
            return None
        alone = self._setting.alone or first.footprint.may_collide
        run = self._run("in-turn", self._cold_route, alone, named, repeats=needed - 1)
        if run.ending != "finished" or len(run.turns) != needed + 2 or run.may_have_collided:
            return None
        before, *failing, after = run.turns
        if not all(verdict.repeats(claim, baseline, first, turn, self._policy.exact) for turn in failing):
            return None
        is_restored = not any(verdict.unrestored(claim, baseline, first, turn) for turn in (before, after))
        return (failing, after) if is_restored else None

    def _confirm_cold(
        self, claim: Claim, baseline: Run, first: Run, named: frozenset[str], tests: frozenset[str] | None
    ) -> Judgement | None:
        """See `tests` fail again in a cold process, and then pass with no mutant. Returns what speaks against that."""
        route, exact = self._cold_route, self._policy.exact
        alone = self._setting.alone or any(run.footprint.resources for run in self._runs)
        needed, seen = self._needed(first, named), list[Run]()
        while len(seen) < needed:
            # Where a collision could not be seen, one failure must come with nothing else running.
            is_last_chance = len(seen) == needed - 1 and all(run.may_have_collided for run in seen or [first])
            can_repeat = not seen and needed > 1 and claim.expect == "red" and not first.footprint.may_collide
            repeats = needed if can_repeat and (tests == named or named >= baseline.results.keys()) else 0
            again = self._run("confirm", route, alone or is_last_chance, tests, number=len(seen) + 1, repeats=repeats)
            seen.append(again)
            if not verdict.repeats(claim, baseline, first, again, exact, is_whole=tests == self._tests and exact):
                return verdict.machine_trouble(claim, again) or verdict.disagreement([first, *seen])
            agreeing = [verdict.repeats(claim, baseline, first, turn, exact) for turn in again.turns]
            if repeats and agreeing.count(True) == repeats and not again.may_have_collided:
                break
            if not all(agreeing):  # a test may only be unfit to run twice in a process
                needed = CONFIRMATIONS_AFTER_DOUBT
        held_up = frozenset(test for test in first.collected if test not in first.results and test not in first.running)
        if claim.expect == "hang" and held_up and self._subject.can_select:
            rest = self._run("after-hang", route, alone, held_up)
            if found := verdict.after_hang(claim, baseline, rest):
                return found
        control = self._run("control", route, alone, tests, number=len(self._mutated))
        return verdict.unrestored(claim, baseline, first, control) or self._unfounded(claim, baseline, seen, control)

    def _need_others(self) -> set[str]:
        """The tests that have failed with no mutant, in a run of a part of the suite. They are dear to confirm."""
        if self._tests is not None:  # the stage may be such a part, and then their failure shows nothing
            return set()
        unmutated = [run for asked, run in self._evidence.items() if asked.purpose == "control" and asked.tests]
        unmutated += [run.turns[0] for asked, run in self._evidence.items() if asked.purpose == "in-turn" and run.turns]
        return {test for run in unmutated for test in run.failed}

    def _needed(self, first: Run, named: frozenset[str]) -> int:
        """How many more failures are needed."""
        tried = (each for run in self._mutated if run is not first for each in (run, *run.turns))
        chances = sum(any(test in run.results or test in run.running for test in named) for run in tried)
        return CONFIRMATIONS_AFTER_DOUBT if chances >= self._policy.whole_runs else self._policy.confirmations

    def _unfounded(self, claim: Claim, baseline: Run, failing: list[Run], control: Run) -> Judgement | None:
        """The verdict if a confirmed failure comes from broken code, or not from the edit."""
        edited = self._subject.edited
        for run in failing:
            broken = verdict.unviable(claim, edited, [baseline, control], run)
            if found := broken or reading.unread_failure(edited, baseline, run):
                return found
        return None

    def _after_red_baseline(self, baseline: Run) -> _Setting | None:
        """A baseline may be red only because of its route, or because another worker disturbed it."""
        routes, (route, alone) = self._subject.routes, self._setting
        if baseline.is_green:
            return None
        if route != routes[-1]:
            return _Setting(routes[-1 if baseline.ending == "timeout" else routes.index(route) + 1], alone)
        return _Setting(route, True) if baseline.overlapped and baseline.ending != "timeout" and not alone else None

    def _fails_alike_cold(self, found: Judgement, claim: Claim, baseline: Run, first: Run) -> bool:
        """Whether a warm run's wrong failures come again cold, in a run of just those tests and the falsifiers."""
        is_wrong = found.verdict in ("wrong-test", "extra-failures", "wrong-reason")
        is_plain = first.failed and first.results.keys() == baseline.results.keys() and not first.may_have_collided
        has_same_skips = first.counts.skipped == baseline.counts.skipped
        if not (self._is_warm and self._subject.can_select and is_wrong and is_plain and has_same_skips):
            return False
        named = (test for entry in claim.falsifiers for test in claims.matching(entry, baseline.results, baseline))
        alone = self._setting.alone or bool(first.footprint.resources)
        tests = frozenset([*first.failed, *named])
        shared = None if first.footprint.may_collide else self._run("in-turn", self._cold_route, alone, tests)
        if shared and [bool(turn.failed) for turn in shared.turns] == [False, True, False]:
            again = shared.turns[1]
        else:
            again = self._run("confirm", self._cold_route, alone, tests, number=0)
        is_sound = not (again.may_have_collided or verdict.unviable(claim, self._subject.edited, [baseline], again))
        return is_sound and verdict.fails_alike(first, again)

    def _after_unconfirmed(self, found: Judgement, runs: list[Run]) -> _Setting | None:
        """A verdict that no cold run confirms stands only if nothing but the mutant can have caused it."""
        if all(run.is_green for run in runs):
            shared_state = any(run.overlapped and run.footprint.resources for run in runs)
            return self._set_aside(runs) if shared_state else None
        claims_nothing = not self._policy.exact and found.verdict in ("unviable", "crashed", "timeout")
        ran_no_test = all(run.ending == "unbuilt" for run in runs) and not self._is_warm
        return None if ran_no_test or (claims_nothing and not _any_collided(runs)) else self._set_aside(runs)

    def _set_aside(self, runs: list[Run]) -> _Setting | None:
        """The setting in which to start again, if these runs were warm or another worker may have disturbed them."""
        careful = _Setting(self._cold_route, self._setting.alone or _any_collided(runs))
        return careful if careful != self._setting else None

    def _already_red(self) -> frozenset[str]:
        """What is red with no mutant, in the most careful setting. A falsifier is never left out."""
        if not self._policy.skips_red:
            return frozenset()
        baseline = need(self._evidence, Request("baseline", *self._setting))
        if baseline.ending != "finished" or not (baseline.failed or baseline.broken_modules):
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
        repeats: int = 0,
    ) -> Run:
        red = frozenset() if purpose == "baseline" else self._red | self._xfailed
        request = Request(purpose, route, alone, tests, seed, number, red, repeats)
        run = subsets.excusing(subsets.without(need(self._evidence, request), self._red), self._xfailed)
        self._runs.append(run)
        if request.is_mutated:
            self._mutated.append(run)
        return run

    def _decision(self, found: Judgement, claim: Claim, baseline: Run, run: Run | None = None) -> Decision:
        unchecked: set[Obligation] = {name for each in self._runs for name in each.unchecked}
        if run and reading.was_read(self._subject.edited, baseline, run) is None:
            unchecked.add("read")
        whole = self._runs[0] if run and self._tests is not None else None
        return Decision(found, claim, self._setting.route, baseline, run, frozenset(unchecked), self._red, whole)


def _cold(routes: tuple[Route, ...]) -> tuple[Route, ...]:
    return tuple(route for route in routes if route not in WARM_ROUTES)


def _any_collided(runs: list[Run]) -> bool:
    return any(run.may_have_collided for run in runs)
