"""One run of some tests, in which the probe records their calls and then answers questions about other versions."""

import logging
import time
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

import msgspec
from msgspec import Struct

from falsify.coverage.instrument import Instrumenter
from falsify.engine import runs
from falsify.engine.pool import Worker
from falsify.engine.secrets import secrets_of
from falsify.model import Suite
from falsify.probe import channel
from falsify.system.platform import IS_LINUX

QUESTION_SECONDS = 30.0
"""Added to the run's time limit for each question. The probe's own limits end nearly all of them far sooner."""
_PLUGIN = ("-p", "_falsify_probe.inputs.session")
log = logging.getLogger(__name__)


class Question(NamedTuple):
    """Does `other`, a version of the file at `path`, differ from the present one? Slots are those of its layout."""

    key: str
    path: str
    other: bytes
    slots: Sequence[int]
    """Of the code that differs."""
    nearby: Sequence[int]
    """Those, and the slots of the code that leads there. A call that hits none cannot differ."""
    tests: Sequence[str]
    """The tests whose calls are to be varied."""
    is_decisive: bool
    """A finding depends on the answer. So the search is never hurried, and it leaves out the calls that the module
    makes of its own private functions, which may rely on what their callers have checked.
    """
    breaks: Sequence[bytes] = ()
    """If no difference is found: which of these further versions do the same inputs catch?"""


class Answer(Struct):
    """It has a `call` if a difference was found, and the fields from `agreed` on if none was."""

    key: str = ""
    call: str = ""
    now: str = ""
    mutant: str = ""
    body: list[str] = []
    """The lines of a test. There are none if the values cannot be written as code."""
    imports: list[str] = []
    test: str = ""
    """The test whose call was varied."""
    function: str = ""
    agreed: int = 0
    """On how many inputs the versions agree."""
    is_doubtful: bool = False
    """The search was cut short, or on some input only one version passed a limit or tried to have an effect."""
    is_late: bool = False
    """There was no time for the question."""
    caught: list[int] = []
    """Places in `Question.breaks`."""
    reached: list[int] = []
    """The slots that the agreed inputs hit."""
    trouble: str = ""
    seconds: float = 0.0
    """Of processor time."""


def ask(worker: Worker, suite: Suite, questions: Sequence[Question], deadline: float) -> dict[str, Answer]:
    """Each question's answer, by its key. No question is begun after `deadline`, on the monotonic clock."""
    if not questions:
        return {}
    engine, home = worker.engine, worker.context.tree.home
    probes = Instrumenter(home, engine.sources.read)
    probes.probe(sorted({question.path for question in questions}), defaultdict(set))
    files = {
        path: _orders([each for each in questions if each.path == path], probed.numbers, engine.sources.read(path))
        for path, probed in probes.probed.items()
    }
    baseline = runs.baseline(worker, suite)
    if suite.runner == "pytest":
        suite = msgspec.structs.replace(suite, args=(*_PLUGIN, *suite.args))
    job = replace(
        job := engine.job(suite, baseline),
        seconds=2 * job.seconds + QUESTION_SECONDS * len(questions),
        keep_going=True,
        contents=probes.contents,
        only=frozenset(test for question in questions for test in question.tests),
    )
    machine = {"uses_kernel": IS_LINUX, "has_native_code": baseline.footprint.native}
    (home / "questions").write_bytes(channel.pack({"files": files, "deadline": deadline, "machine": machine}))
    (home / "answers").write_bytes(b"")
    try:
        run = worker.run(replace(job, route=worker.routes(job, warm=False)[0]), why="the search for inputs")
    finally:
        (home / "questions").unlink()
    secrets_of(engine.project.root).add_reads(engine.snapshot.listing, run.footprint.opened)
    is_doubtful, is_late = run.ending != "finished", time.monotonic() > deadline
    answers = {question.key: Answer(is_doubtful=is_doubtful, is_late=is_late) for question in questions}
    with (home / "answers").open("rb") as file:
        while message := channel.receive(file.fileno()):
            answers[message["key"]] = answer = msgspec.convert(message, Answer)
            if answer.seconds or answer.trouble:
                said = answer.trouble or answer.call or f"{answer.agreed} inputs agree"
                log.debug("%s, searched for %.2f s: %s", answer.key, answer.seconds, said)
    for question in questions:
        if probed := probes.probed.get(question.path):
            reached = answers[question.key].reached
            reached[:] = [probed.numbers.index(number) for number in reached if number in probed.numbers]
    return answers


def _orders(questions: Iterable[Question], numbers: range, source: bytes | None) -> dict[str, object]:
    """The probe knows a slot by the number under which it is logged."""
    numbered = [
        each._replace(slots=[numbers[slot] for slot in each.slots], nearby=[numbers[slot] for slot in each.nearby])
        for each in questions
    ]
    tests = {test for each in numbered for test in each.tests}
    return {"source": source, "tests": tests, "questions": [each._asdict() for each in numbered]}
