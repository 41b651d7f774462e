"""`falsify pin`: run mutants, and write in each claim that was proved."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager

from msgspec.structs import replace

from falsify import languages
from falsify.commands.authoring.outcome import PinResult
from falsify.drift import last_proved
from falsify.engine import selection
from falsify.engine.pool import Engine, Worker
from falsify.engine.progress import Progress, ProgressFactory
from falsify.engine.rows import examine
from falsify.model import Claim, Mutant, Project, Suite
from falsify.model.errors import Exit, FalsifyError
from falsify.model.receipt import Row
from falsify.model.words import code, plural, some
from falsify.pinning import suite_finder
from falsify.pinning.accepted import now_caught
from falsify.pinning.overlay import Overlay
from falsify.proof import claims
from falsify.runners import registry
from falsify.scratch.listing import Listing
from falsify.scratch.scratch_dir import ScratchDir
from falsify.scratch.sources import Folder
from falsify.spec import writing
from falsify.system.files import claim_state_folder

WHOLE_RUNS = 2
"""A claim is copied from one run, so only another can show that a failure in it was luck."""
_LOOK_FURTHER = ("survived", "not-loaded", "baseline-red")
_NO_CLAIM_HELPS = ("unviable", "crashed", "timeout", "flaky")


def pin(
    project: Project, mutants: Sequence[Mutant], update: bool, track: ProgressFactory, named: Collection[str] = ()
) -> list[PinResult]:
    """Each claim is written as soon as it is proved, so an interrupt loses none.

    A mutant that is declared green becomes a proof only if its id is among the `named`.
    """
    outcomes = {mutant.id: _untried(mutant) for mutant in mutants}
    waiting = [mutant for mutant in mutants if update or not mutant.claim.is_pinned]
    try:
        if waiting:
            _pin_each(project, waiting, outcomes, track, named)
    except KeyboardInterrupt:
        for outcome in (outcomes[mutant.id] for mutant in waiting):
            if outcome.row is None:
                outcome.notes = ["Interrupted before it had a verdict. Run `falsify pin` again to go on."]
            outcome.least_status = Exit.INTERRUPTED
    return list(outcomes.values())


def accept(
    project: Project, mutant: Mutant, reason: str, files: Mapping[str, bytes], track: ProgressFactory
) -> PinResult:
    """Judge a mutant as a survivor with this reason, and write nothing. `files` are laid over the project's."""
    with _started(project, [mutant], track, files) as (engine, finder, progress):
        [(_, outcome)] = engine.each([mutant], lambda worker, one: _accept(worker, finder, one, reason))
        progress.advance(mutant.id, outcome.action)
    return outcome


def _untried(mutant: Mutant) -> PinResult:
    if not mutant.claim.is_pinned:
        return PinResult(mutant, "unpinned")
    return PinResult(mutant, "kept", notes=["It has a claim, so it did not run. `falsify pin --update` may change it."])


@contextmanager
def _started(
    project: Project, mutants: Sequence[Mutant], track: ProgressFactory, files: Mapping[str, bytes] | None = None
) -> Iterator[tuple[Engine, "ClaimFinder", Progress]]:
    project = project.configured({"repeat": max(WHOLE_RUNS, project.config.repeat)})
    claim_state_folder(project.root)
    sources = Overlay(Folder(project.root, project.root), files or {})
    targets = sorted({path for mutant in mutants for path in selection.targets(mutant, sources)})
    with (
        ScratchDir() as space,
        Engine(project, space, Listing(project.root, project.config), targets) as engine,
        track(len(mutants), "pinning") as progress,
    ):
        engine.sources = Overlay(engine.sources, files or {})
        yield engine, ClaimFinder(targets, progress.say), progress


def _pin_each(
    project: Project,
    mutants: Sequence[Mutant],
    outcomes: dict[str, PinResult],
    track: ProgressFactory,
    named: Collection[str],
) -> None:
    with _started(project, mutants, track) as (engine, finder, progress):
        for mutant, outcome in engine.each(mutants, lambda worker, one: _decide(worker, finder, one, one.id in named)):
            try:
                if outcome.action in ("pinned", "updated"):
                    writing.set_claim(project, outcome.mutant)
                    last_proved.note(project.root, [outcome.mutant], engine.sources)
            except FalsifyError as error:
                outcome = PinResult(mutant, "refused", outcome.row, [str(error)], Exit.USAGE)
            outcomes[mutant.id] = outcome
            if outcome.row:
                progress.advance(mutant.id, outcome.action if outcome.row.verdict == "proved" else outcome.row.verdict)


def _decide(worker: Worker, finder: "ClaimFinder", mutant: Mutant, is_named: bool) -> PinResult:
    is_green = mutant.claim.expect == "green"
    if mutant.claim.is_pinned:
        row = examine(worker, mutant).row
        if row.verdict == "proved":
            return PinResult(mutant, "kept", row)
        if row.verdict in _NO_CLAIM_HELPS or (is_green and not is_named):
            advice = [now_caught(mutant.id)] if is_green and row.failed else []
            return PinResult(mutant, "refused", row, ["Its claim is left as it was.", *advice])
    tried, row, notes = finder.find(worker, without_falsifier(mutant))
    if row.verdict != "proved":
        return PinResult(mutant, "refused", row, [*notes, _aftermath(mutant)])
    if _is_flood(mutant, row):
        notes.append(
            f"It fails {len(row.failed)} tests, which says little about any one of them, so most are only allowed "
            "to fail. A smaller edit or a narrower `suite` would make a better proof."
        )
    if mutant.claim.is_pinned:
        former = ", ".join(map(code, mutant.claim.falsifiers))
        notes.append(
            "It was accepted as a survivor, and its `why` is gone." if is_green else f"It used to name {former}."
        )
    pinned = replace(tried, claim=row.claim, why=None if is_green else mutant.why)
    return PinResult(pinned, "updated" if mutant.claim.is_pinned else "pinned", row, notes)


def _accept(worker: Worker, finder: "ClaimFinder", mutant: Mutant, reason: str) -> PinResult:
    tried, row, notes = finder.find(worker, replace(mutant, claim=Claim()), narrow=False)
    if row.verdict == "proved":
        advice = "A test catches it, so it is no survivor and nothing is written. To pin it, leave out `--accept`."
        return PinResult(mutant, "not accepted", row, [advice], Exit.NOT_PROVED)
    if row.verdict in ("survived", "not-loaded"):
        wider = () if mutant.suite_declared else finder.all_tests(worker, mutant)
        for args in dict.fromkeys([wider or tried.suite.args, tried.suite.args]):
            green = replace(_in_suite(tried, args), claim=Claim("green"), why=reason)
            row = examine(worker, green).row
            if row.verdict == "proved":
                return PinResult(green, "accepted", row, notes)
    return PinResult(mutant, "not accepted", row, [*notes, "Nothing is written."])


def _in_suite(mutant: Mutant, args: Iterable[str]) -> Mutant:
    args = tuple(args)
    return replace(mutant, suite=replace(mutant.suite, args=args), suite_declared=bool(args))


class ClaimFinder:
    """Judges mutants that name no falsifier, and looks for the tests of those that declare no suite either."""

    def __init__(self, targets: Sequence[str], tell: Callable[[str], None]) -> None:
        self._targets, self._tell = targets, tell
        self._finders: dict[Suite, suite_finder.SuiteFinder] = {}

    def find(self, worker: Worker, mutant: Mutant, narrow: bool = True) -> tuple[Mutant, Row, list[str]]:
        """The mutant with the suite that it was judged in, its row, and notes for the user."""
        mutation = _resolved(worker, mutant)
        if mutant.suite_declared or mutation is None:
            return mutant, examine(worker, mutant).row, []
        if not suite_finder.can_search(mutant.suite):
            return *_in_all_tests(worker, mutant, narrow), []
        finder = self._finder(mutant)
        rows: dict[Mutant, Row] = {}
        for files in finder.suites(worker, mutation):
            tried = _in_suite(mutant, sorted(files))
            row = rows[tried] = rows.get(tried) or examine(worker, tried).row
            if row.verdict not in _LOOK_FURTHER:
                break
        if narrow and row.verdict == "proved":
            tried, row = _or_narrower(worker, tried, row, _in_suite(mutant, _narrowed(mutant, row, mutation)))
        left_out = sorted(finder.red - set(tried.suite.args)) if row.verdict in ("survived", "not-loaded") else []
        note = (
            f"{plural(len(left_out), 'test file')} could not be tried, being red with no mutant: {some(left_out, 3)}."
        )
        return tried, row, [note] if left_out else []

    def all_tests(self, worker: Worker, mutant: Mutant) -> tuple[str, ...]:
        return self._finder(mutant).all_tests(worker) if suite_finder.can_search(mutant.suite) else ()

    def _finder(self, mutant: Mutant) -> suite_finder.SuiteFinder:
        setting = replace(mutant.suite, args=(), timeout=None)
        return self._finders.setdefault(setting, suite_finder.SuiteFinder(setting, self._targets, self._tell))


def _in_all_tests(worker: Worker, mutant: Mutant, narrow: bool) -> tuple[Mutant, Row]:
    """Run all the tests around the file. Then try the suite that a spec gets from the falsifiers alone."""
    project, runner, file = worker.engine.project, mutant.suite.runner, mutant.edits[0].file
    whole = _in_suite(mutant, registry.default_suite(project, runner, (), file))
    row = examine(worker, whole).row
    if not narrow or row.verdict != "proved":
        return whole, row
    implied = _in_suite(mutant, registry.default_suite(project, runner, row.claim.falsifiers, file))
    tried, row = _or_narrower(worker, whole, row, implied)
    is_implied = tried.suite.args == registry.default_suite(project, runner, row.claim.falsifiers, file)
    return replace(tried, suite_declared=not is_implied), row


def _or_narrower(worker: Worker, proved: Mutant, row: Row, narrower: Mutant) -> tuple[Mutant, Row]:
    again = row if narrower == proved else examine(worker, narrower).row
    return (narrower, again) if again.verdict in ("proved", "flaky") else (proved, row)


def _resolved(worker: Worker, mutant: Mutant) -> languages.Mutation | None:
    try:
        return languages.resolve(mutant.edits, worker.engine.sources)
    except languages.Stale:
        return None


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


def _is_flood(mutant: Mutant, row: Row) -> bool:
    return len(set(map(registry.framework(mutant.suite.runner).ids.function_of, row.failed))) > claims.FLOOD


def _narrowed(mutant: Mutant, row: Row, mutation: languages.Mutation) -> Sequence[str]:
    """A suite that keeps the spec short and `check` quick."""
    is_flood = _is_flood(mutant, row)
    if not row.failed or (len(row.suite) <= suite_finder.MOST_FILES and not is_flood):
        return row.suite
    failures = Counter(registry.framework(mutant.suite.runner).ids.file_of(test) or "" for test in row.failed)
    best = suite_finder.ranked(sorted(failures, key=failures.__getitem__), mutation)
    return sorted(best[: 1 if is_flood else suite_finder.MOST_FILES])


def _aftermath(mutant: Mutant) -> str:
    if mutant.claim.is_pinned:
        return "Its claim is left as it was."
    return f"It stays in {code(mutant.spec)}, and `falsify check` exits 2 until it is pinned or removed."
