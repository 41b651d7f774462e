"""The search for a break under which a new test goes RED, and best of all for one that the base's tests miss."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from functools import cache
from typing import NamedTuple

from msgspec.structs import replace

from falsify.commands.prove.protection.alterations import Alterations
from falsify.commands.prove.protection.index import has_check
from falsify.commands.prove.protection.trials import Side, Trials, in_turns, is_about, is_compiled, sort_of, spread
from falsify.commands.prove.protection.units import WORD
from falsify.engine.progress import Progress
from falsify.languages import Candidate
from falsify.model import Edit
from falsify.model.row import OnBase
from falsify.model.run import Run
from falsify.proof import protection

_MOST_CASES = 20
"""Of one function, whose lines are looked up. The others run under the breaks that they reach too."""
_FAIR_TRIAL = 8
"""After so many breaks, a test has had its share of the search."""
_REPEATS = 4
"""A test must have failed under so many breaks that were no gain, before the time can end its search for one."""
_UNTYPED = (".py", ".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".cts", ".tsx")
"""The files in which a function can return a value of any kind, and still run."""


class Lead(NamedTuple):
    """What the quick runs under one break showed of the tests that the search is for."""

    ran: frozenset[str] = frozenset()
    failed: frozenset[str] = frozenset()
    red: frozenset[str] = frozenset()
    base: OnBase = "unknown"
    checks: Mapping[str, int] = {}
    """For each RED test, the line of the new assertion that failed, or 0."""
    older: int = 0
    """How many older tests failed too."""

    def rank(self, waiting: Collection[str]) -> tuple[int, ...]:
        """The break that says most about the tests that are `waiting` for one comes first."""
        shown = len(self.red.intersection(waiting))
        return self.base != "survived", not any(self.checks.values()), -shown, self.older


class Gains:
    """`tests` pass, and have not been seen to fail. `base` is None if the base's tests are the branch's older ones."""

    def __init__(self, trials: Trials, changed: Alterations, base: Side | None, tests: Collection[str]) -> None:
        self._trials, self._changed, self._base, self._now = trials, changed, base, trials.now
        self._listed = frozenset(changed.listed)
        self._function_of = self._now.baseline.ids.function_of
        self._cases: defaultdict[str, list[str]] = defaultdict(list)
        for test in tests:
            self._cases[self._function_of(test)].append(test)
        self._code = {function: changed.now.code_of(cases[0]) for function, cases in self._cases.items()}
        self._words = {function: frozenset(WORD.findall(code or function)) for function, code in self._code.items()}
        self._lines = {
            function: set().union(
                *(self._now.code.lines_for(test, self._words[function]) for test in cases[:_MOST_CASES])
            )
            for function, cases in self._cases.items()
        }
        found = self._now.code.breaks_on(set().union(*self._lines.values()))
        found += [_returning_text(each) for each in found if each.kind == "stub" and each.file.endswith(_UNTYPED)]
        self._runs_code = cache(lambda test: bool(self._now.code.coverage.lines_of(test)))
        self._takers = {target: takers for target in found if (takers := self._tests_for(target))}
        self._rarity = cache(self._older_tests_at)
        self._leads: dict[Candidate, Lead] = {}
        self._red: set[str] = set()
        self._repeats = Counter[str]()
        self._growth = {function: changed.growth(cases[0]) for function, cases in self._cases.items()}
        self._gains: defaultdict[str, dict[object, Candidate]] = defaultdict(dict)
        """The breaks that each test catches and the base's miss, one for each assertion or else for each line."""
        self._cut_short: set[str] = set()

    def _tests_for(self, target: Candidate) -> frozenset[str]:
        reaching = self._now.code.reaching(target)
        near = (cases for function, cases in self._cases.items() if (target.file, target.line) in self._lines[function])
        tests = frozenset(test for cases in near for test in cases)
        if reaching is None:
            return tests
        # A test that only names a function has had a fair trial once that function is stubbed.
        only_naming = (test for test in tests if target.kind == "stub" and not self._runs_code(test))
        return (tests & reaching).union(only_naming)

    def _older_tests_at(self, target: Candidate) -> int:
        """The rarity of a break among the base's tests, which include the former versions of altered ones."""
        rarity = self._now.code.rarity(target, self._listed)
        if self._base and self._base.code.coverage.files and (former := self._on_base(target)):
            return max(rarity, self._base.code.rarity(former))
        return rarity

    def _on_base(self, target: Candidate) -> Candidate | None:
        return self._trials.lines.on_base(target, self._now.code, self._base.code) if self._base else target

    def _targets(self, function: str) -> list[Candidate]:
        return [target for target, takers in self._takers.items() if not takers.isdisjoint(self._cases[function])]

    def recall(self, edits: Sequence[Edit], failed: Collection[str]) -> None:
        """Take in a mutant under which the tests have already run, and none of them was RED."""
        for target in (target for target in self._takers if [target.edit] == list(edits)):
            self._leads[target] = Lead(self._takers[target], self._takers[target].intersection(failed))

    def search(self, progress: Progress) -> None:
        """Look for gains where the fewest older tests go. Then try the likeliest breaks for tests that are not RED."""
        limits = self._trials.limits
        queues = {name: self._for_gain(name)[: limits.gain.per_test * self._wanted(name)] for name in self._cases}
        self._explore(queues, self._may_gain_more, limits.gain.in_all, progress)
        idle = (function for function, cases in self._cases.items() if not self._red.issuperset(cases))
        queues = {function: self._for_red(function)[: limits.can_fail.per_test] for function in idle}
        self._explore(queues, lambda test, *_: test not in self._red, limits.can_fail.in_all, progress)
        self._cut_short = {function for function, queue in queues.items() if not self._leads.keys() >= set(queue)}

    def _wanted(self, function: str) -> int:
        """Each new assertion in an old test, and each new case, may have a gain of its own."""
        return max(len(self._growth[function].checks), len(self._changed.new.intersection(self._cases[function])), 1)

    def _may_gain_more(self, test: str, target: Candidate, is_affordable: bool) -> bool:
        """Where older tests go too, a test that keeps failing without a gain gets no more than spare time."""
        checks = self._growth[self._function_of(test)].checks
        is_likely = not self._rarity(target) or self._repeats[test] < _REPEATS
        return len(self._gains[test]) < max(len(checks), 1) and (is_likely or is_affordable)

    def _for_gain(self, function: str) -> list[Candidate]:
        """A test that checks nothing new can gain only where the base's tests did not go."""
        cases = self._cases[function]
        targets = [each for each in self._targets(function) if each not in self._now.overran]
        fresh = self._changed.words_changed(cases[0])
        if not (self._growth[function].checks or any(map(self._changed.may_check_more, cases))):
            targets = [each for each in targets if not self._rarity(each)]
        return spread(targets, lambda each: (self._rarity(each), sort_of(each), not is_about(each, fresh)))

    def _for_red(self, function: str) -> list[Candidate]:
        def key(target: Candidate) -> tuple[int, ...]:
            return not is_about(target, self._words[function]), 0 if target.kind == "stub" else sort_of(target)

        return spread((each for each in self._targets(function) if each not in self._leads), key)

    def _explore(
        self,
        queues: Mapping[str, list[Candidate]],
        is_open: Callable[[str, Candidate, bool], bool],
        most: int,
        progress: Progress,
    ) -> None:
        def is_wanted(target: Candidate) -> bool:
            asking = (test for test in self._takers[target] if target in queues.get(self._function_of(test), ()))
            is_affordable = target in self._now.ready or has_time()
            return target not in self._leads and any(is_open(test, target, is_affordable) for test in asking)

        has_time = self._trials.allowance()
        offers = list(filter(is_wanted, dict.fromkeys(in_turns(queues.values()))))
        self._now.run_ahead(offers[:most], self._first_tests)
        has_time = self._trials.allowance()  # a shared build does not count
        for target, lead in self._trials.in_order(offers, is_wanted, self._try, most):
            self._leads[target] = lead
            self._red |= lead.red
            self._repeats.update(lead.failed if lead.base != "survived" else ())
            for test in lead.red if lead.base == "survived" else ():
                self._gains[test].setdefault(lead.checks.get(test) or (target.file, target.line), target)
            progress.advance(f"{target.file}:{target.line}", "caught" if lead.red else "not caught")

    def _older(self, target: Candidate) -> list[str]:
        """The unaltered tests that reach a break."""
        return [test for test in self._now.passing(self._now.code.reaching(target)) if test not in self._listed]

    def _first_tests(self, target: Candidate) -> list[str]:
        """The tests that the search is for, and some older ones from their files."""
        takers, file_of = self._takers[target], self._now.baseline.ids.file_of
        files = set(map(file_of, takers))
        older = sorted(self._older(target), key=lambda test: file_of(test) not in files)
        # These run to the end, and a second run for the others is cheap unless it needs a build.
        return [*takers, *self._trials.quick_sample(older, 1.0 if is_compiled(target.file) else 0.2)]

    def _try(self, target: Candidate) -> Lead:
        now, takers = self._now, self._takers[target]
        run = now.first_run(target, self._first_tests(target), "whether a new test notices")
        if run is None or run.ending != "finished":
            return Lead()
        failed = protection.noticing(run, now.baseline)
        red = takers & protection.red_tests(target.kind, run, now.baseline)
        checks, is_caught = {}, not self._listed.issuperset(failed)
        for test in red:
            growth = self._growth[self._function_of(test)]
            lines = growth.lines_in(run.results[test])
            checks[test] = min(lines & growth.checks, default=0)
            is_caught |= not lines.isdisjoint(growth.as_before)  # the base's version would have failed there too
        lead = Lead(
            takers.intersection(run.results), takers & failed, red, checks=checks, older=len(failed - self._listed)
        )
        if not red:
            return lead
        if (former := self._on_base(target)) is None:
            return lead._replace(base="new-code")
        return lead._replace(base="caught" if is_caught else self._ask_base(target, former, run.results))

    def _ask_base(self, target: Candidate, former: Candidate, done: Collection[str]) -> OnBase:
        """What the base's tests make of a break. The unaltered tests among `done` have missed it on the branch."""
        base, changed, older = self._base, self._changed, self._older(target)
        reaching = self._now.code.reaching(target)
        altered = [test for test in self._listed - changed.new if reaching is None or test in reaching]
        base = base if altered or changed.at_risk or self._trials.is_code_changed else None
        if not (base and is_compiled(target.file)):  # a run on the branch is the cheaper one, unless it needs a build
            rest = [test for test in older if test not in done]
            run = self._now.run(target, rest, "whether an older test notices", fail_fast=True) if rest else Run()
            found = protection.by_older_tests(run, self._now.baseline, older) if run else "unknown"
            if not base or found != "survived":
                return found
        tests = base.passing([*older, *altered, *changed.at_risk])
        run = base.run(former, tests, "whether the base's tests notice", fail_fast=True) if tests else Run()
        return protection.by_older_tests(run, base.baseline) if run and (run.results or not tests) else "unknown"

    def to_prove(self, tests: Iterable[str], done: Collection[Candidate]) -> Iterator[tuple[Candidate, Lead]]:
        """The gains of these tests, and then a few breaks that turn the others RED. None is among `done`."""
        waiting = set(tests)
        gains = {target for test in waiting for target in self._gains[test].values()}
        leads = {target: lead for target, lead in self._leads.items() if target not in done}
        while useful := [each for each in leads if each in gains or not waiting.isdisjoint(leads[each].red)]:
            target = min(useful, key=lambda each: leads[each].rank(waiting))
            waiting -= leads[target].red
            yield target, leads.pop(target)

    def adds(self, test: str) -> protection.Adds:
        function = self._function_of(test)
        is_alone = any(self._rarity(each) == 0 for each in self._targets(function) if test in self._takers[each])
        return protection.adds([lead.base for lead in self._leads.values() if test in lead.red], is_alone)

    def extent(self, test: str, other_case_is_red: bool, file_names: Iterable[str]) -> protection.Search:
        """How far the search went for a test. `file_names` are those of the project's files that have no breaks."""
        function, code = self._function_of(test), self._now.code
        tried = sum(test in lead.ran for lead in self._leads.values())
        return protection.Search(
            tried=tried,
            untried=sum(test in takers and target not in self._leads for target, takers in self._takers.items()),
            crashed=sum(test in lead.failed for lead in self._leads.values()),
            has_check=has_check(self._code[function]),
            uses_project=bool(self._lines[function]) or any(name in self._code[function] for name in file_names),
            is_mapped=code.is_mapped(test, {path for path, _ in self._lines[function]}),
            was_cut_short=function in self._cut_short and tried < _FAIR_TRIAL,
            other_case_is_red=other_case_is_red,
            was_red_once=test in self._red,
        )


def _returning_text(stub: Candidate) -> Candidate:
    """A test may expect the very value of the usual stub, as `assert find(x) is None` does."""
    return replace(stub, edit=replace(stub.edit, args=('"stub"',)))
