"""Pinning a mutant: finding a suite that catches it, and the claim that the rule of proof bears out there."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from falsify.engine.finding import Finding
from falsify.engine.pool import Worker
from falsify.engine.rows import examine
from falsify.engine.secrets import secrets_of
from falsify.model import Claim, Mutant, Project
from falsify.model.row import Row
from falsify.model.words import plural, some
from falsify.pinning.suite_finder import MOST_FILES, SuiteFinder, ranked
from falsify.proof import claims
from falsify.runners import registry

UNCAUGHT = ("survived", "not-loaded")
_ANOTHER_SUITE_MAY_DO = (*UNCAUGHT, "baseline-red")


class Pinned(NamedTuple):
    """The result of pinning: the mutant with the suite that judged it. It can be saved if the row is `proved`."""

    mutant: Mutant
    row: Row
    notes: Sequence[str] = ()

    @property
    def is_proved(self) -> bool:
        return self.row.verdict == "proved"


class Pinner:
    """Pins mutants for one engine. Its workers may share it. `tell` is given a sentence before any long search."""

    def __init__(self, tell: Callable[[str], None]) -> None:
        self._finder = SuiteFinder(tell)

    def pin(self, worker: Worker, mutant: Mutant, seen: Finding | None = None, is_proof: bool = False) -> Pinned:
        """Judge a mutant that names no falsifier, and fill in its claim.

        A declared suite is the only one tried. Otherwise the tests are searched for, unless the mutant was `seen` to
        be caught in its present suite. With `is_proof` that was by the full rule, and no run is repeated.
        """
        project = worker.engine.project
        if seen and is_proof and not seen.already_red and is_verbatim(seen.row.suite):
            tried, finding, may_narrow = _in_suite(mutant, seen.row.suite), seen, not seen.row.suite
        elif mutant.suite_declared:
            row = _proved_without_secrets(worker, mutant, examine(worker, mutant).row)
            return Pinned(replace(mutant, claim=row.claim), row)
        else:
            suites = _suites_after_a_catch(project, mutant, seen) if seen else self._finder.suites(worker, mutant)
            (tried, finding), may_narrow = _judge_in_turn(worker, mutant, suites), True
        if finding.row.verdict != "proved":
            return Pinned(tried, finding.row, () if seen else self._notes(worker, tried, finding.row))
        # A spec cannot declare an empty suite, so it names the files that the runner found by itself.
        tried = _in_suite(tried, tried.suite.args or registry.framework(tried.suite.runner).suite_for(finding.tests))
        tried, row = _narrowed(worker, tried, finding.row) if may_narrow else (tried, finding.row)
        row = _proved_without_secrets(worker, tried, row)
        is_implied = tried.suite.args == _implied_suite(project, tried, row.claim.falsifiers)
        return Pinned(replace(tried, claim=row.claim, suite_declared=not is_implied), row)

    def accept(self, worker: Worker, mutant: Mutant, reason: str) -> Pinned:
        """Judge a mutant as a survivor with this reason. If a test catches it, the result has that test's claim."""
        mutant = replace(mutant, claim=Claim())
        suites = [mutant.suite.args] if mutant.suite_declared else self._finder.suites(worker, mutant)
        tried, finding = _judge_in_turn(worker, mutant, suites)
        row, notes = finding.row, self._notes(worker, tried, finding.row)
        if row.verdict not in UNCAUGHT:
            return Pinned(replace(tried, claim=row.claim), row, notes)
        # In a wide suite, `check` will notice a later test that catches it.
        wide = () if mutant.suite_declared else self._finder.all_tests(worker, mutant)
        for args in dict.fromkeys([wide or tried.suite.args, tried.suite.args]):
            green = as_accepted(tried, args, reason)
            row = examine(worker, green).row
            if row.verdict == "proved":
                break
        return Pinned(green, row, notes)

    def _notes(self, worker: Worker, tried: Mutant, row: Row) -> list[str]:
        red = [place for place in self._finder.red_places(worker, tried) if place not in tried.suite.args]
        note = f"{plural(len(red), 'test file')} could not be tried, failing even without the edit: {some(red, 3)}."
        return [note] if red and row.verdict in UNCAUGHT else []


def as_accepted(mutant: Mutant, suite: Iterable[str], reason: str) -> Mutant:
    return replace(_in_suite(mutant, suite), claim=Claim("green"), why=reason)


def without_falsifier(mutant: Mutant) -> Mutant:
    """The mutant, ready to be pinned anew. What its author said of the failure stays, or the proof would be weaker."""
    claim = mutant.claim
    if claim.expect == "green":
        return replace(mutant, claim=Claim())
    if not claim.is_pinned:
        return mutant
    allowed = tuple(entry for entry in claim.also_fails if not claims.matching(entry, claim.falsifiers))
    failures = claim.failures if claim.failures == "any" else None
    return replace(mutant, claim=replace(claim, falsifiers=(), failures=failures, also_fails=allowed))


def without_secrets(project: Project, claim: Claim) -> Claim:
    """The claim, with `*` in place of each secret in the id of a test. A spec is committed, and so is published."""
    as_pattern = secrets_of(project.root).as_pattern
    falsifiers, allowed = (tuple(dict.fromkeys(map(as_pattern, ids))) for ids in (claim.falsifiers, claim.also_fails))
    has_merged = len(falsifiers) < len(claim.falsifiers)
    failures = claim.failures or (len(claim.falsifiers) if has_merged else None)
    return replace(claim, falsifiers=falsifiers, failures=failures, also_fails=allowed)


def fails_too_many(mutant: Mutant, row: Row) -> bool:
    """Whether more test functions failed than a spec should list."""
    return len(set(map(registry.framework(mutant.suite.runner).ids.function_of, row.failed))) > claims.FLOOD


def is_verbatim(suite: Iterable[str]) -> bool:
    """Whether a row's suite is as it ran, with no mark of a path or value that was hidden."""
    return not any(re.search(r"[<$~]", arg) for arg in suite)


def _proved_without_secrets(worker: Worker, mutant: Mutant, row: Row) -> Row:
    """The row, or a new one if its claim has to change to keep a secret out of the spec."""
    claim = without_secrets(worker.engine.project, row.claim)
    return examine(worker, replace(mutant, claim=claim)).row if row.verdict == "proved" and claim != row.claim else row


def _judge_in_turn(worker: Worker, mutant: Mutant, suites: Iterable[tuple[str, ...]]) -> tuple[Mutant, Finding]:
    """Judge the mutant in each suite, until one gives a verdict that another suite would not change.

    So a flaky mutant gets no second chance.
    """
    findings: dict[Mutant, Finding] = {}
    for args in suites:
        tried = _in_suite(mutant, args)
        findings[tried] = findings.get(tried) or examine(worker, tried)
        if findings[tried].row.verdict not in _ANOTHER_SUITE_MAY_DO:
            break
    return tried, findings[tried]


def _suites_after_a_catch(project: Project, mutant: Mutant, seen: Finding) -> Iterator[tuple[str, ...]]:
    """Yield the suites to try for a mutant that was seen to be caught.

    The files of the failed tests are quickest to check, but those tests may need other files, or the suite's options.
    """
    framework, args = registry.framework(mutant.suite.runner), mutant.suite.args
    failed = seen.row.claim.falsifiers or seen.row.failed
    own = _implied_suite(project, mutant, failed)
    red = set(map(framework.ids.file_of, seen.already_red))
    whole = args or framework.suite_for(test for test in seen.tests if framework.ids.file_of(test) not in red)
    has_options = any(arg.startswith("-") for arg in args)
    yield from (whole, own) if has_options else (own, whole)
    if seen.already_red and framework.suite_is_paths and secrets_of(project.root).hide_in(failed) == failed:
        yield tuple(failed)  # `check` leaves out no red test


def _narrowed(worker: Worker, proved: Mutant, row: Row) -> tuple[Mutant, Row]:
    """Try the proof in fewer test files, which keeps the spec short and `check` quick. Keep that if it holds."""
    framework, is_flood = registry.framework(proved.suite.runner), fails_too_many(proved, row)
    failures = Counter(filter(None, map(framework.ids.file_of, row.failed)))
    if not failures or (len(proved.suite.args) <= MOST_FILES and not is_flood):
        return proved, row
    best = ranked(sorted(failures, key=failures.__getitem__), [site.file for site in row.sites])
    narrower = _in_suite(proved, framework.suite_for_files(best[: 1 if is_flood else MOST_FILES]))
    again = row if narrower == proved else examine(worker, narrower).row
    return (narrower, again) if again.verdict in ("proved", "flaky") else (proved, row)


def _implied_suite(project: Project, mutant: Mutant, falsifiers: Iterable[str]) -> tuple[str, ...]:
    """The suite that a spec with these falsifiers has if it declares none."""
    return registry.default_suite(project, mutant.suite.runner, falsifiers, mutant.edits[0].file)


def _in_suite(mutant: Mutant, args: Iterable[str]) -> Mutant:
    args = tuple(args)
    return replace(mutant, suite=replace(mutant.suite, args=args), suite_declared=bool(args))
