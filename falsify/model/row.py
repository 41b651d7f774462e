"""One mutant in a receipt. Each base of `Row` describes one side of it, and the JSON has all their fields together.

A field's docstring is its description in the receipt's JSON Schema.
"""

from typing import Literal

from msgspec import Struct

from falsify.model.spec import Claim, Edit

Verdict = Literal[
    "stale",
    "baseline-red",
    "unviable",
    "crashed",
    "timeout",
    "not-loaded",
    "flaky",
    "survived",
    "wrong-test",
    "extra-failures",
    "wrong-reason",
    "proved",
]
Survival = Literal["not-reached", "never-true", "unnoticed"]
Route = Literal["swap", "recollect", "preload", "fork", "fresh"]
OnBase = Literal["survived", "caught", "new-code", "unknown"]
Obligation = Literal["baseline", "viable", "read", "declared", "confirmed", "restored"]


class Counts(Struct, frozen=True):
    """Tests by outcome. An error counts as failed, and an xfail that passes without `strict` as passed."""

    passed: int = 0
    failed: int = 0
    skipped: int = 0
    xfailed: int = 0

    def __str__(self) -> str:
        parts = [f"{n} {word}" for word in ("failed", "passed", "skipped", "xfailed") if (n := getattr(self, word))]
        return ", ".join(parts) or "no tests"


class Site(Struct, frozen=True):
    """The text that an edit replaces. Lines and columns count from 1, in characters; the end is exclusive."""

    file: str
    line: int
    column: int
    end_line: int
    end_column: int
    replacement: str


class MutatedFile(Struct, frozen=True):
    """A file's digest before and after the edit (null where it is absent), and where the tests loaded it from."""

    path: str
    before: str | None
    after: str | None
    loaded_from: tuple[str, ...] = ()


class FailureNote(Struct, frozen=True):
    """How one test failed: `message` is one line, and `detail` the traceback or output."""

    test: str
    phase: str
    message: str
    detail: str = ""


class Difference(Struct, frozen=True):
    """An input on which a survivor matters: what `call` gives `now`, and what it gives under the mutant."""

    call: str
    now: str
    mutant: str
    assertion: str = ""
    """The check of the suggested test, on one line. Empty where the values cannot be written as code."""
    test: str = ""
    """The id of the test that `Receipt.patch` adds for it."""
    body: tuple[str, ...] = ()
    """The lines of that test."""
    imports: tuple[str, ...] = ()
    """The imports that it needs, and that its file lacks."""


class _Declaration(Struct, kw_only=True):
    """What the mutant is, and what is claimed of it."""

    id: str
    spec: str = ""
    """The spec file that declares it. Empty for a mutant that `prove` or `discover` generated."""
    why: str | None = None
    """The spec's reason for it, or the reason for which it is accepted."""
    edits: tuple[Edit, ...] = ()
    claim: Claim = Claim()
    suite: tuple[str, ...] = ()
    """The runner's arguments."""
    runner: str = "pytest"
    """The name of the runner that ran the tests."""
    variables: list[str] = []
    """The names of the variables that the spec's `env` sets for the run."""
    declaration: str = ""
    """A digest of all that the spec says of this mutant."""


class _Outcome(_Declaration, kw_only=True):
    """The verdict, and how to act on it. In a sentence, `backticks` surround code."""

    verdict: Verdict
    cause: str = ""
    """A sentence that gives the reason for the verdict."""
    cause_code: str = ""
    """A stable name for the cause, such as `never-true`, for programs that read the receipt."""
    excerpt: str = ""
    """Preformatted text, such as a compiler's message. It follows `fix` if that ends in a colon, else `cause`."""
    fix: str = ""
    """A sentence that gives the next step."""
    survival: Survival | None = None
    """How it survived, if it did."""
    unchecked: list[Obligation] = []
    """The obligations of a proof that its runner could not check."""
    base: OnBase | None = None
    """What the same mutant does to the base's code and tests."""
    base_cause: str = ""
    """Why `base` is unknown, or what it leaves out."""
    drift: str = ""
    """Under `--allow-drift`: what `repair` would change in the spec. Such a row does not fail the run."""


class _Mutation(_Outcome, kw_only=True):
    """What the edit did to the source."""

    sites: tuple[Site, ...] = ()
    """Where the edits fell."""
    files: tuple[MutatedFile, ...] = ()
    diff: str = ""
    """The edit, as `git apply` takes it."""


class _TestResults(_Mutation, kw_only=True):
    """What the tests did."""

    baseline: Counts | None = None
    """The suite with no mutant. Null if there was no such run."""
    counts: Counts | None = None
    """The suite under the mutant. Null if there was no such run."""
    failed: list[str] = []
    """The sorted ids of the tests that failed."""
    also_failed: list[str] = []
    """Those of `failed` that the spec's `also_fails` allows."""
    failures: list[FailureNote] = []
    """How the first few of them failed."""
    cases_gone: list[str] = []
    """The cases of parametrised tests that ran only without the mutant."""
    cases_new: list[str] = []
    """The cases of parametrised tests that ran only with the mutant."""
    assertions: tuple[int, int] | None = None
    """How many assertions ran and how many failed, where the runner counts them."""


class _Provenance(_TestResults, kw_only=True):
    """How the result was reached, and what it rests on."""

    cached: bool = False
    """It was reused from an earlier run."""
    route: Route | None = None
    """How the test process was started."""
    runs: int = 0
    """How many runs of the tests it took."""
    seconds: float = 0.0
    log: str | None = None
    """The file with the whole output of its runs."""
    inputs: str = ""
    """The key in the receipt's `input_sets` of the files that this row rests on."""
    suite_key: str = ""
    """The key in the receipt's `suites` of the tests that ran under this mutant."""


class _Generated(_Provenance, kw_only=True):
    """What `prove` and `discover` add for a mutant that no spec declares."""

    label: str = ""
    """A phrase that says what was broken, shown in place of a description of `edits`."""
    line: int = 0
    """The line at which it is reported, if that is not the first of its edit."""
    accepted: bool = False
    """It survives, and a spec or a waiver accepts that. `why` is the reason."""
    command: str = ""
    """The `falsify add` command that declares it, once a test catches it."""
    accept_command: str = ""
    """The `falsify add` command that accepts it as a survivor."""
    dead_function: str = ""
    """The dotted name of the function that holds it, if no test ever calls that function."""
    origin: Literal["declared", "change", "search", "lost"] = "declared"
    """For `prove`: a spec, a break of the change, a search for a new test, or a line that an altered test ran."""
    finding: bool | None = None
    """For `prove`: whether this row fails the run."""
    note: str = ""
    """For `prove`: why a survivor is no finding."""
    lost_with: list[str] = []
    """For `prove`: the base's tests that caught this break, and that the change altered or removed."""
    difference: Difference | None = None
    searched: bool = False
    """It survived, and the search for an input on which it matters is over, or does not apply to it."""


class Row(_Generated, kw_only=True):
    """One mutant and its verdict."""

    @property
    def is_accepted(self) -> bool:
        """Whether it survives by agreement: its spec expects green, or a spec or a waiver accepts it."""
        return self.accepted or (self.verdict == "proved" and self.claim.expect == "green")

    @property
    def shown_verdict(self) -> str:
        """The verdict as people are told it. Only a mutant that a test caught is called `proved`."""
        if self.drift:
            return "drift"
        if self.is_accepted:
            return "accepted"
        return "noted" if self.verdict == "survived" and self.finding is False else self.verdict
