"""The rule of proof, fed with random runs."""

import random
from contextlib import suppress

import pytest
from rule_support import ROUTES, STAGES, play, verdict_of
from verdict_support import GREEN, HANG, NAMES_A, TESTS, A, B, hung, red, run, sign

from falsify.model import Claim
from falsify.model.run import Footprint, Result
from falsify.proof import ANY_CATCH, Policy


class Undrawn(Exception):
    pass


@pytest.mark.parametrize(
    "options",
    [
        {"routes": ("fresh",)},
        {"routes": ("fresh",), "can_select": False},
        {"routes": ROUTES},
        {"takes_turns": True},
        {"takes_turns": True, "claim": Claim(), "policy": ANY_CATCH, "stages": STAGES, "may_share": True},
        {"routes": ("fresh",), "claim": Claim(), "policy": Policy(skips_red=True), "stages": STAGES},
    ],
)
def test_a_test_that_fails_at_random_one_time_in_ten_gives_fewer_than_one_proof_in_a_thousand(options):
    """The mutant does nothing. Those of the many mutants that drew the same are played only once."""

    def verdict_after(draws):
        left = list(draws)

        def answer(request):
            if request.tests and A not in request.tests:
                return run()
            if not left:
                raise Undrawn
            return run(A) if left.pop(0) else run()

        with suppress(Undrawn):
            return verdict_of(answer, **options)

    total = 300_000 if options.get("takes_turns") else 1_000_000  # turns have far more paths
    chance, waiting, proofs = random.Random(0), [((), total)], 0
    for draws, mutants in waiting:
        if found := verdict_after(draws):
            proofs += mutants * (found == "proved")
        else:
            failing = sum(chance.random() < 0.1 for _ in range(mutants))
            parts = ((*draws, True), failing), ((*draws, False), mutants - failing)
            waiting += [part for part in parts if part[1]]
    assert 0 < proofs < total / 1000


MISHAPS = [
    *(run(), run(A), run(B), run(A, B), hung(), hung(test=B), run(without=[A]), run(A, without=[B])),
    *(run(A, ending=ending) for ending in ("unbuilt", "crashed", "memory")),
    *(run(results={A: result}) for result in (red("setup"), Result("skipped"), Result("passed", reran=True))),
    *(run(A, load_errors=sign("unbound")), run(A, exit_failed=False), run(exit_failed=True), run(A, disk_full=True)),
    run(A, loaded=frozenset(), read=frozenset()),
    run(A, overlapped=True, footprint=Footprint(network=True)),
]


@pytest.mark.parametrize("claim", [NAMES_A, Claim(), HANG, GREEN], ids=["red", "derived", "hang", "green"])
def test_no_sequence_of_runs_gives_a_proof_with_an_obligation_unmet(claim):
    chance, verdicts = random.Random(0), set()
    as_declared = {"red": run(A), "hang": hung(), "green": run()}[claim.expect]

    def answer(request):
        usual = as_declared if request.purpose in ("mutant", "confirm") else run()
        return chance.choice(MISHAPS) if chance.random() < 0.3 else usual

    for _ in range(300):
        policy = Policy(chance.choice([1, 1, 2]), claim.is_pinned or chance.random() < 0.5)
        routes = ROUTES[chance.randrange(3) :]
        can_select = chance.random() < 0.7
        takes_turns = can_select and chance.random() < 0.5
        decision, evidence = play(answer, claim, policy, routes, can_select=can_select, takes_turns=takes_turns)
        verdicts.add(decision.judgement.verdict)
        if decision.judgement.verdict == "proved":
            assert_obligations(decision, policy, list(evidence.items()))
    assert {"proved", "baseline-red", "unviable", "crashed", "timeout", "flaky"} <= verdicts


def assert_obligations(decision, policy, runs):
    """What the contract asks of a proof, said again without any of the rule's own code."""

    def on_route(purpose):
        return [each for asked, each in runs if asked.purpose == purpose and asked.route == decision.route]

    def goes_red(each):
        if decision.claim.expect == "hang":
            return each.ending == "timeout" and each.running.keys() == named
        is_own = not policy.exact or all(each.results[test].failures[0].phase == "call" for test in each.failed)
        is_counted = each.ending == "finished" and each.exit_failed is not False and not (named and each.disk_full)
        return is_counted and named <= set(each.failed) and is_own

    named, first = set(decision.claim.falsifiers), decision.run
    assert decision.baseline in on_route("baseline") and not (decision.baseline.failed or decision.baseline.exit_failed)
    assert decision.baseline.ending == "finished"
    assert first in on_route("mutant") and len(on_route("mutant")) >= policy.whole_runs
    assert goes_red(first) and first.load_errors <= decision.baseline.load_errors
    if policy.exact:
        assert set(first.failed) <= named and {*first.results, *first.running} >= decision.baseline.results.keys()
    if decision.claim.expect == "green":
        assert decision.route != "swap" and not first.exit_failed and "m.py" in first.loaded
        return
    assert named and named <= set(TESTS)
    last, control = runs[-1]
    assert last.route != "swap"
    if last.purpose == "in-turn":
        before, *failing, control = control.turns
        assert not before.failed
    else:
        assert last.purpose == "control"
        confirming = [
            each for asked, each in runs if asked[:2] == ("confirm", last.route) and asked.tests == last.tests
        ]
        failing = [turn for each in confirming for turn in (each, *each.turns) if goes_red(turn)]
        assert any(not (each.overlapped and each.footprint.network) for each in failing)
    assert (control.ending, control.failed) == ("finished", [])
    for test in named:
        assert control.results[test].outcome in (
            "passed",
            decision.baseline.results.get(test, Result("passed")).outcome,
        )
    sound = [
        each
        for each in failing
        if goes_red(each) and each.load_errors <= control.load_errors | decision.baseline.load_errors
    ]
    assert len(sound) >= 2
    assert any("m.py" in each.loaded or each.read is None for each in sound) or "read" in decision.unchecked
