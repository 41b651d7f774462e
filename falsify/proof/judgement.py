"""A verdict with its cause, and the excerpts of a run that go with several causes."""

from typing import NamedTuple

from falsify.model.causes import Cause, CauseCode, Fact
from falsify.model.explanations import explain
from falsify.model.row import Verdict
from falsify.model.run import Run


class Judgement(NamedTuple):
    """Make one with `judged`. `cause` and `fix` are `reason` in words, for a mutant that has a spec."""

    verdict: Verdict
    cause: str
    fix: str = ""
    excerpt: str = ""
    reason: Cause | None = None


def judged(verdict: Verdict, code: CauseCode, excerpt: str = "", /, **facts: Fact) -> Judgement:
    """`excerpt` is preformatted text, such as a compiler's message or lines to paste into the spec."""
    reason = Cause(code, facts)
    return Judgement(verdict, *explain(reason), excerpt, reason)


def summary(run: Run) -> str:
    if run.ending != "finished":
        return run.ending
    return f"{run.counts}: {', '.join(run.failed[:5])}" if run.failed else str(run.counts)


def messages(run: Run) -> str:
    """A line for each of the first few failures."""
    return "\n".join(f"{test}: {one.headline}" for test in run.failed[:8] for one in run.results[test].failures[:1])


def last_output(run: Run) -> str:
    return "\n".join(run.output.strip().splitlines()[-12:])
