"""Which mutants the tests reach, and from which test on, as one run of the unmutated suite with markers shows."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from falsify import languages
from falsify.engine.pool import Worker
from falsify.languages.python.markers import mark_all
from falsify.model import Edit, Suite
from falsify.model.receipt import Survival
from falsify.model.run import Run

CHECKPOINT_SECONDS = 0.1
"""The least time in tests between two places from which runs resume. Making such a place costs about half of it."""


class Reach:
    """Making one runs the suite twice: as the baseline that all its mutants share, and with markers."""

    def __init__(self, worker: Worker, suite: Suite, changes: Sequence[Edit]) -> None:
        job = replace(worker.engine.job(suite), keep_going=True)
        routes = worker.routes(job)
        self._baseline = baseline = worker.baseline(replace(job, route=routes[0]))
        self._sites: dict[Edit, int] = {}
        self._marked = Run()
        self._resume_points = _resume_points(baseline)
        contents = self._mark(worker.engine.sources, changes) if baseline.ending == "finished" else {}
        if contents:
            seconds = worker.engine.job(suite, baseline).seconds
            job = replace(job, route="fork", contents=contents, seconds=seconds)
            job = replace(job, route=worker.routes(job, warm=False)[0])
            self._marked = worker.run(job, bool(baseline.footprint.resources), "the unmutated code, with markers")
        is_same = (self._marked.ending, self._marked.failed) == ("finished", baseline.failed)
        if not (is_same and self._marked.counts == baseline.counts):
            self._sites = {}  # the markers changed what the tests do, so they show nothing

    def same_run(self, edit: Edit) -> Run | None:
        """A run that has been made and that the mutant's would only repeat, if it is certain that there is one."""
        baseline, marked = self._baseline, self._marked
        if baseline.read is not None and edit.file not in baseline.read | baseline.loaded:
            return None if baseline.footprint.is_opaque else baseline
        # A test that reads the file as text, or a program that might, can notice an edit that never runs.
        may_be_read = edit.file in marked.read_as_text or marked.footprint.unseen
        return marked if self.survival(edit) in ("not-reached", "never-true") and not may_be_read else None

    def survival(self, edit: Edit) -> Survival | None:
        """What kind of survivor the mutant would be, if the markers tell."""
        if edit not in self._sites:
            return None
        site, marks = self._sites[edit], self._marked.marks
        return "unnoticed" if (site, "fired") in marks else "never-true" if (site, "passed") in marks else "not-reached"

    def resume_at(self, edit: Edit) -> str | None:
        """A test before which the mutant's run is the baseline's."""
        if edit not in self._sites or edit.file in self._marked.read_as_text:
            return None
        last = next(reversed(self._resume_points), "")
        return self._resume_points.get(self._marked.marks.get((self._sites[edit], "fired"), last))

    def is_never_called(self, edit: Edit) -> bool:
        """Whether no test calls the function that holds the edit."""
        return self.survival(_stub_around(edit)) == "not-reached" == self.survival(edit)

    def order(self, changes: Sequence[Edit]) -> dict[Edit, int]:
        """A key to sort mutants by: those that need no run come first, and no run resumes earlier than the last."""
        places = {test: place for place, test in enumerate(self._baseline.collected)}
        return {edit: -2 if self.same_run(edit) else places.get(self.resume_at(edit) or "", -1) for edit in changes}

    def _mark(self, sources: languages.Sources, changes: Sequence[Edit]) -> dict[str, bytes]:
        by_file: defaultdict[str, dict[Edit, None]] = defaultdict(dict)
        for edit in changes:
            if edit.file in self._baseline.loaded:  # only Python that the probe has seen can report a marker
                by_file[edit.file] |= dict.fromkeys([edit, _stub_around(edit)] if edit.scope else [edit])
        contents = {}
        for path, marked in by_file.items():
            listed = list(marked)
            first = max(self._sites.values(), default=-1) + 1
            contents[path], sites = mark_all(path, sources.read(path) or b"", listed, first)
            self._sites |= {listed[index]: site for index, site in sites.items()}
        return contents


def _stub_around(edit: Edit) -> Edit:
    """An edit whose marker shows whether the function around `edit` is entered."""
    return Edit("stub", ("None",), edit.file, edit.scope)


def _resume_points(baseline: Run) -> dict[str, str | None]:
    """For each test, the nearest test at or before it from which runs resume."""
    points: dict[str, str | None] = {}
    point, seconds = None, 0.0
    for test in baseline.collected:
        if seconds >= CHECKPOINT_SECONDS:
            point, seconds = test, 0.0
        points[test] = point
        seconds += baseline.results[test].seconds if test in baseline.results else 0.0
    return points
