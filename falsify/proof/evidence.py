"""What goes into the rule of proof, and what comes out."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

from falsify.model import Claim
from falsify.model.receipt import Obligation, Route
from falsify.model.run import Run
from falsify.proof.breakage import Edited
from falsify.proof.judgement import Judgement

Purpose = Literal["baseline", "mutant", "together", "in-turn", "confirm", "after-hang", "control"]
PURPOSES: dict[Purpose, str] = {
    "baseline": "the suite with no mutant, which must be green",
    "mutant": "the suite under the mutant",
    "together": "the suite under this mutant and others, each of which has passed the tests that reach it",
    "in-turn": "the falsifiers in a cold process, with the mutant off, on and off",
    "confirm": "the falsifiers again, in a cold process",
    "after-hang": "the tests that the hang kept from running",
    "control": "the same tests with the mutant removed",
}
WARM_ROUTES: frozenset[Route] = frozenset({"swap"})
"""The routes on which runs share a process that has imported the project."""


class Policy(NamedTuple):
    """What a command asks of the rule."""

    whole_runs: int = 1
    """How many runs of the whole suite must agree. If more than one, all are cold, and each has other seeds."""
    exact: bool = True
    """The suite must fail exactly as the claim says. Otherwise any failure is a catch, and a run stops at the first."""
    skips_red: bool = False
    """The tests and test files that are red with no mutant are left out, and do not spoil the baseline."""
    may_fail: frozenset[str] | None = None
    """If any other test fails, the verdict is `extra-failures` at once, with no run to confirm it."""
    misfits: Literal["count", "not-alone", "never"] = "count"
    """What a failure is worth if it only shows that a name in `new_names` is missing, or that a call no longer fits.

    `not-alone`: the mutant is `unviable` if all its failures are such. `never`: it is if any one is.
    """
    new_names: frozenset[str] = frozenset()
    confirmations: int = 2
    """How often the falsifiers must fail again. With two, one that fails at random one time in ten gives 9 proofs in
    10,000."""


ANY_CATCH = Policy(exact=False, skips_red=True)
"""For `--base`, which asks only whether some test notices."""
QUICK_CATCH = ANY_CATCH._replace(confirmations=1)
"""For `discover`, whose `caught` is less than a proof."""


class Subject(NamedTuple):
    """A mutant, as the rule sees it. A claim with no falsifier is filled in from the tests that fail."""

    claim: Claim
    edited: Edited
    routes: tuple[Route, ...] = ("fresh",)
    """The ways in which its suite can run, the cheapest first. The last is cold."""
    can_select: bool = True
    """Its runner can run chosen tests."""
    takes_turns: bool = False
    """A cold process that has loaded the unmutated code can switch the mutant on and off."""
    may_take_turns: bool = False
    """It is likely that one can, though no run is warm. If that fails, the mutant gets processes of its own."""
    stages: tuple[frozenset[str], ...] = ()
    """Sets of tests to try, one after the other, before the whole suite. Each counts as a suite of its own."""
    may_share: bool = False
    """The stages have all the tests that reach the edit, so other mutants may be in its run of the whole suite."""
    is_unreached: bool = False
    """It is certain that the edit makes no difference to any test, so that the baseline stands for its run."""


class Request(NamedTuple):
    """A run that the rule needs."""

    purpose: Purpose
    route: Route
    alone: bool = False
    """No other worker may run anything meanwhile."""
    tests: frozenset[str] | None = None
    """None stands for the whole suite."""
    seed: int = 0
    number: int = 1
    """Tells runs apart that are otherwise the same."""
    already_red: frozenset[str] = frozenset()
    repeats: int = 0
    """How often the tests are to run again under the mutant in the same process, where the runner can do that."""

    @property
    def is_mutated(self) -> bool:
        return self.purpose not in ("baseline", "control")


Evidence = Mapping[Request, Run]
"""The runs so far, in the order in which they were made. It is only ever added to."""


class Decision(NamedTuple):
    """A verdict, with the claim and the runs that it is about."""

    judgement: Judgement
    claim: Claim
    route: Route
    baseline: Run
    run: Run | None = None
    """The mutant's first run, if it came to that."""
    unchecked: frozenset[Obligation] = frozenset()
    already_red: frozenset[str] = frozenset()
    whole_baseline: Run | None = None
    """Given if a stage gave the verdict. `baseline` then has only that stage's tests."""


class MissingRun(Exception):
    """Ends a pass through the rule at the first run that has not been made."""

    def __init__(self, request: Request) -> None:
        self.request = request


def need(evidence: Evidence, request: Request) -> Run:
    """The run that answers a request. Raises MissingRun if there is none yet."""
    if request not in evidence:
        raise MissingRun(request)
    return evidence[request]
