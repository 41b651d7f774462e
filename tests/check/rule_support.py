"""Playing the rule of proof with made-up runs. No process is started."""

from msgspec.structs import replace
from verdict_support import EDITED, NAMES_A, TESTS, A, B, run

from falsify.proof import Policy, Request, Subject, decide

ROUTES = ("swap", "fork", "fresh")
EXACT = Policy()
STAGES = (frozenset({B}), frozenset({A}))


def play(answer, claim=NAMES_A, policy=EXACT, routes=ROUTES, edited=EDITED, can_select=True, **known):
    """Give the rule each run that it asks for. `answer` makes a run of the whole suite, which is cut to the request."""
    evidence, subject = {}, Subject(claim, edited, routes, can_select, **known)
    while isinstance(step := decide(policy, subject, evidence), Request):
        assert step not in evidence
        assert len(evidence) < 60
        assert can_select or step.tests is None
        evidence[step] = carry_out(step, answer, repeats=subject.takes_turns)
    return step, evidence


def carry_out(request, answer, repeats):
    def one(purpose):
        whole = answer(request._replace(purpose=purpose))
        kept = {
            test: result for test, result in whole.results.items() if request.tests is None or test in request.tests
        }
        return replace(whole, results=kept, overlapped=whole.overlapped and not request.alone)

    if request.purpose == "in-turn":
        return run(without=TESTS, turns=list(map(one, ["control", *["confirm"] * (1 + request.repeats), "control"])))
    return replace(one(request.purpose), turns=[one("confirm") for _ in range(request.repeats * repeats)])


def honest(request):
    return run(A) if request.is_mutated else run()


def steps(evidence):
    return [(request.purpose, request.route) for request in evidence]


def verdict_of(answer, **options):
    return play(answer, **options)[0].judgement.verdict
