"""`falsify discover`, as a list of steps: choose the code, generate mutants, reuse, judge, save, explain and record."""

import time
from collections import defaultdict
from collections.abc import Collection, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from falsify import languages, spec
from falsify.commands.discover import targets
from falsify.drift.accepted import Accepted
from falsify.engine import cache, selection
from falsify.engine.inputs import digest_of
from falsify.engine.progress import ProgressFactory
from falsify.engine.recorder import Recorder
from falsify.languages.candidate import Candidate
from falsify.model import Mutant, Project, Suite
from falsify.model.errors import FalsifyError
from falsify.model.receipt import Receipt, Row, Unjudged
from falsify.model.words import code, plural
from falsify.pinning import advice
from falsify.scratch.listing import Listing

if TYPE_CHECKING:
    from falsify.engine.scheduler import Scheduler

LARGE_BYTES = 10_000
LEAST_SEARCH_SECONDS, SEARCH_SHARE = 30.0, 0.5
"""With no budget, the search for inputs may take this long, or this share of the time that the verdicts took."""
_CACHED_AS = "discover"
_ALSO_CACHED = ("timeout", "crashed")
"""These are neither caught nor findings, and are the slowest verdicts to reach."""


@dataclass(frozen=True)
class Request:
    """`paths` and `suite` are as they were typed in the folder `start`."""

    project: Project
    start: Path
    paths: Sequence[str] = ()
    suite: Sequence[Sequence[str]] = ()
    since: str | None = None
    write: bool = False
    use_cache: bool = True
    shard: tuple[int, int] | None = None
    budget: float | None = None
    command: Sequence[str] = ("falsify", "discover")


def discover(request: Request, track: ProgressFactory) -> Receipt:
    """An interrupt, or the end of the budget, gives what had been judged by then, marked as incomplete."""
    with ExitStack() as stack:
        search = _Search(request, track, stack)
        try:
            search.generate()
            search.judge()
            if request.write:
                search.save()
            search.look_for_inputs()
        except (KeyboardInterrupt, TimeoutError) as reason:
            search.stop(out_of_time=isinstance(reason, TimeoutError))
        return search.finish()


class _Search:
    """Whatever starts a process or copies the tree is imported late: a run that is all cached needs none of it."""

    def __init__(self, request: Request, track: ProgressFactory, stack: ExitStack) -> None:
        self._started = time.monotonic()
        self._deadline = self._started + request.budget if request.budget else None
        self._request, self._track, self._stack = request, track, stack
        project = request.project
        self._listing = Listing(project.root, project.config)
        self._chosen = targets.choose(project, self._listing, request.start, request.paths, request.suite)
        self._recorder = Recorder(project, spec.open_project(project.root).config, self._listing)
        self._receipt = self._recorder.receipt
        self._receipt.kind, self._receipt.suite = "discover", self._chosen.arguments
        self._receipt.notes = list(self._chosen.notes)
        self._declared = self._load_specs()
        self._candidates: dict[Mutant, Candidate] = {}
        self._scheduler: Scheduler | None = None

    def _load_specs(self) -> list[Mutant]:
        try:
            return spec.load(self._request.project)
        except FalsifyError:
            if self._request.write:
                raise
            self._receipt.notes.append("A spec does not load, so no survivor counts as accepted. See `falsify list`.")
            return []

    def generate(self) -> None:
        files, sources, since = self._chosen.suites, self._recorder.sources, self._request.since
        lines = targets.changed_lines(self._listing, sources, list(files), since) if since else dict.fromkeys(files)
        if not lines:
            self._receipt.notes.append("No line of those files has changed.")
        self._map_meanwhile(lines)
        for path in lines:
            try:
                generated = languages.generate(path, self._recorder.sources.read(path) or b"", lines[path])
            except languages.Stale as error:
                if path in self._chosen.named:
                    raise FalsifyError(f"{error.cause} {error.fix}") from None
                self._receipt.unjudged.append(Unjudged(path, f"{error.cause} {error.fix}", blocking=True))
                continue
            for each in generated:
                name = f"{path}:{each.line}:{digest_of([repr(each.edit)])[:8]}"
                self._candidates[Mutant(name, "", (each.edit,), suite=files[path])] = each
        if self._request.shard:
            share, self._receipt.shard = selection.share(list(self._candidates), *self._request.shard)
            self._candidates = {mutant: self._candidates[mutant] for mutant in share}

    def _map_meanwhile(self, paths: Collection[str]) -> None:
        """Start on the baseline and the coverage map, if they are sure to be needed and generating takes long."""
        request, suites = self._request, self._chosen.suites
        may_be_cached = request.use_cache and (request.project.root / cache.PATH).exists()
        is_large = sum(self._listing.entries[path].size for path in paths) > LARGE_BYTES
        if is_large and not (may_be_cached or request.shard or request.since):
            from falsify.engine import runs
            from falsify.engine.coverage import coverage_of, start_map

            files = {suite: [path for path in paths if suites[path] == suite] for suite in set(suites.values())}
            scheduler = self._start(paths)
            scheduler.each(files, runs.baseline)
            scheduler.each(files, lambda worker, suite: start_map(worker, suite, files[suite]))
            scheduler.each(files, lambda worker, suite: coverage_of(worker, suite, files[suite]), _itself)

    def judge(self) -> None:
        by_suite: defaultdict[Suite, dict[Mutant, Candidate]] = defaultdict(dict)
        for mutant, candidate in self._candidates.items():
            if not (self._request.use_cache and self._recorder.reuse(mutant, _CACHED_AS)):
                by_suite[mutant.suite][mutant] = candidate
        if not by_suite:
            return
        from falsify.commands.discover.planning import Plan

        scheduler = self._start()
        with self._track(0, "finding which tests reach each line"):
            plans = dict(scheduler.each(by_suite, lambda worker, suite: Plan(worker, suite, by_suite[suite]), _itself))
        with self._track(sum(map(len, by_suite.values())), "judging") as progress:
            for submission, finding in scheduler.judge_all(
                each for plan in plans.values() for each in plan.submissions
            ):
                mutant, row = submission.mutant, finding.row
                candidate = self._candidates[mutant]
                row.line = candidate.line
                row.dead_function = (
                    plans[mutant.suite].dead_function(candidate) if row.survival == "not-reached" else ""
                )
                self._recorder.add(mutant, finding, _CACHED_AS, _ALSO_CACHED)
                progress.advance(f"{candidate.file}:{row.line}", "caught" if row.verdict == "proved" else row.verdict)

    def save(self) -> None:
        from falsify.commands.discover.saving import Caught, save
        from falsify.engine.scheduler import Scheduler

        findings = self._recorder.findings
        caught = [
            Caught(candidate, mutant.suite, findings[mutant.id])
            for mutant, candidate in self._candidates.items()
            if candidate.is_guard and findings[mutant.id].row.verdict == "proved"
        ]
        if caught:
            with self._track(len(caught), "proving") as progress:
                self._receipt.saved = save(Scheduler(self._start().engine), caught, self._declared, progress)

    def look_for_inputs(self) -> None:
        """Look for inputs on which the new survivors matter. It comes last, as its time limit stops the engine."""
        rows = [(mutant, self._recorder.rows[mutant.id]) for mutant in self._candidates]
        if new := [
            mutant for mutant, row in rows if row.verdict == "survived" and not (row.cached or row.dead_function)
        ]:
            from falsify.inputs.rows import add_differences

            now, scheduler = time.monotonic(), self._start()
            limit = now + max(LEAST_SEARCH_SECONDS, SEARCH_SHARE * (now - self._started))
            scheduler.deadline = self._deadline or limit
            add_differences(scheduler, self._recorder, new, self._track)
            if late := sum(not self._recorder.rows[mutant.id].searched for mutant in new):
                self._receipt.notes.append(
                    f"There was no time to look for an input for {plural(late, 'survivor')}. To give it more, "
                    "use `--no-cache` with `--budget SECONDS`."
                )

    def _start(self, files: Collection[str] = ()) -> "Scheduler":
        """The one scheduler. `files` are those that will be mutated, by default those of the candidates."""
        from falsify.engine.coverage import allow_cached_maps
        from falsify.engine.pool import Engine
        from falsify.engine.scheduler import Scheduler
        from falsify.scratch.scratch_dir import ScratchDir

        if self._scheduler is None:
            files = files or {candidate.file for candidate in self._candidates.values()}
            space = self._stack.enter_context(ScratchDir())
            engine = self._stack.enter_context(Engine(self._request.project, space, self._listing, files))
            self._recorder.read_from(engine.snapshot.root)
            if self._request.use_cache:
                allow_cached_maps(engine)
            self._scheduler = Scheduler(engine, self._deadline)
        return self._scheduler

    def stop(self, out_of_time: bool) -> None:
        self._receipt.complete, self._receipt.out_of_time = False, out_of_time
        if self._scheduler:
            self._scheduler.engine.space.hurry = True

    def finish(self) -> Receipt:
        if differences := [row.difference for row in self._recorder.rows.values() if row.difference]:
            from falsify.inputs.suggestions import patch

            self._receipt.patch = patch(differences, self._recorder.sources)
        receipt = self._recorder.finish([mutant.id for mutant in self._candidates], self._request.command)
        findings = self._recorder.findings
        candidates = {mutant.id: candidate for mutant, candidate in self._candidates.items()}
        greens = Accepted(self._request.project, self._listing, self._declared, self._recorder.sources)
        green_files = {edit.file for one in self._declared if one.claim.expect == "green" for edit in one.edits}
        for place, row in enumerate(receipt.mutants):
            row = self._with_commands(row, candidates[row.id])
            is_near_a_green = candidates[row.id].file in green_files and row.verdict in ("survived", "proved")
            twin = greens.find(languages.resolve(row.edits, self._recorder.sources).files) if is_near_a_green else None
            if twin and row.verdict == "proved":
                receipt.notes.append(f"A test now catches the accepted {code(twin.id)}. {advice.now_caught(twin.id)}")
            elif twin:
                row = replace(row, accepted=True, why=twin.why)
            receipt.mutants[place] = row
        receipt.already_red = sorted({test for finding in findings.values() for test in finding.already_red})
        # A Python file may have been loaded by a program that the probe cannot see into.
        unseen = {name for name in findings if any(footprint.is_opaque for footprint in findings[name].footprints)}
        unloaded = (row for row in receipt.mutants if row.verdict == "not-loaded" and not row.files[0].loaded_from)
        paths = (row.files[0].path for row in unloaded if not (row.id in unseen and row.files[0].path.endswith(".py")))
        receipt.unloaded = sorted(set(paths))
        return receipt

    def _with_commands(self, row: Row, candidate: Candidate) -> Row:
        where = self._request.project.root, self._request.start, self._chosen.typed_suite
        accept = advice.add_command(candidate, *where, accept=True) if row.verdict == "survived" else ""
        return replace(row, command=advice.add_command(candidate, *where), accept_command=accept)


def _itself(suite: Suite) -> Suite:
    return suite
