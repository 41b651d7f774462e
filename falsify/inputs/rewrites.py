"""Gathering the evidence on a rewrite: what its inputs reach, and which of its breaks they catch."""

from collections.abc import Collection
from itertools import pairwise

from falsify import languages
from falsify.engine import runs
from falsify.engine.pool import Worker
from falsify.inputs.asking import Answer
from falsify.inputs.sharpness import Demands
from falsify.model import Suite
from falsify.model.coverage import Coverage
from falsify.proof.differences import RewriteEvidence


def evidence(
    worker: Worker,
    suite: Suite,
    path: str,
    demands: Demands,
    answer: Answer,
    coverage: Coverage,
    tests: Collection[str],
) -> RewriteEvidence:
    """`tests` are those that reach the code. They run under each break that the variations have not caught."""
    found = RewriteEvidence(bool(answer.call), answer.is_doubtful, demands.untried, variations=answer.agreed)
    if answer.call or answer.is_doubtful or demands.untried:
        return found
    text = languages.decode(path, worker.engine.sources.read(path) or b"")
    if unreached := _unreached(path, text, demands, coverage, set(answer.reached)):
        return found._replace(unreached=unreached)
    for place, broken in enumerate(demands.breaks):
        if place not in answer.caught and not _is_noticed(worker, suite, {path: broken.data}, tests):
            return found._replace(uncaught=broken.label)
    return found._replace(breaks=len(demands.breaks))


def _unreached(path: str, text: str, demands: Demands, coverage: Coverage, reached: set[int]) -> str:
    layout = coverage.file(path).layout
    for start, end in demands.spans:
        cuts = [start, *(offset for offset in layout.starts if start < offset < end), end]
        for first, last in pairwise(cuts):
            is_reached = coverage.tests_reaching_span(path, first, last) or reached & layout.slots_at(first, last)
            if text[first:last].strip() and not is_reached:
                return text[first:last].strip().partition("\n")[0]
    return ""


def _is_noticed(worker: Worker, suite: Suite, contents: dict[str, bytes], tests: Collection[str]) -> bool:
    """A break that does not build, or that ends the run, asks nothing more of the inputs."""
    baseline = runs.baseline(worker, suite)
    run = runs.unconfirmed_run(worker, suite, "a break of a rewrite", contents, tests, baseline)
    is_unbuilt = run.broken_modules.keys() - baseline.broken_modules.keys()
    return run.ending != "finished" or bool(is_unbuilt or set(run.failed) - set(baseline.failed))
