"""Putting probes into a set of files, whatever their languages."""

from collections.abc import Mapping
from functools import reduce
from operator import or_
from typing import NamedTuple

from falsify.coverage import python
from falsify.coverage.log import Hits
from falsify.coverage.probes import Probes
from falsify.languages import Stale
from falsify.languages.source import exclusively, load
from falsify.model.coverage import FileCoverage, Layout


class ProbedFile(NamedTuple):
    layout: Layout
    slots: range
    """The numbers under which its probes log. The layout counts from the first of them."""
    loaded: int | None
    """The slot that stands for the file's being loaded, in a language whose files run from the top."""

    def credited(self, hits: Hits, before: FileCoverage) -> tuple[dict[int, int], dict[int, int]]:
        """The file's `own` and `inherited` tests, from a run's hits and from what was known before."""
        own, inherited = dict(before.own), dict(before.inherited)
        for found, logged in ((own, hits.own), (inherited, hits.inherited)):
            for slot, number in enumerate(self.slots):
                if mask := logged.get(number):
                    found[slot] = found.get(slot, 0) | mask
        if self.loaded is not None and (own or inherited):  # its probe comes last, and a script may exit before that
            inherited[self.loaded] = reduce(or_, [*own.values(), *inherited.values()])
        return own, inherited


class Instrumented:
    """The probed versions of some files. A slot's number is unique among them."""

    def __init__(self, files: Mapping[str, bytes]) -> None:
        self.contents: dict[str, bytes] = {}
        """What to lay over the tree."""
        self.probed: dict[str, ProbedFile] = {}
        self.refused: dict[str, str] = {}
        """The files that cannot have probes, and why."""
        self._next_slot = 0
        for path, data in files.items():
            try:
                with exclusively():
                    self._add(path, data)
            except Stale as stale:
                self.refused[path] = stale.cause
            except RecursionError:
                self.refused[path] = "its code is nested too deeply"

    def _add(self, path: str, data: bytes) -> None:
        source = load(path, data)
        probes = Probes(source, self._next_slot)
        if not source.python:
            raise Stale("falsify has no probes for its language")
        loaded = python.add_probes(probes)
        if not source.with_text(probes.text()).parses:
            raise Stale("it does not parse with probes in it")
        self.contents[path] = probes.text().encode(source.encoding, "surrogateescape")
        self.probed[path] = ProbedFile(probes.layout(), probes.numbers, loaded)
        self._next_slot = probes.numbers.stop
