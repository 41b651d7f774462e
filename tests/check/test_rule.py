"""The rule of proof, fed with made-up runs."""

import pytest
from msgspec.structs import replace
from rule_support import ROUTES, STAGES, honest, play, steps, verdict_of
from verdict_support import GREEN, HANG, NAMES_A, P1, TESTS, A, B, P, hung, red, run, sign

from falsify.model import Claim
from falsify.model.run import Footprint, Result
from falsify.proof import ANY_CATCH, QUICK_CATCH, Policy
from falsify.proof.breakage import Edited


def test_a_proof_is_found_warm_confirmed_cold_and_followed_by_the_control():
    decision, evidence = play(honest)
    assert decision.judgement.verdict == "proved"
    assert steps(evidence) == [
        ("baseline", "swap"),
        ("mutant", "swap"),
        *[("confirm", "fork")] * 2,
        ("control", "fork"),
    ]


def test_one_cold_process_can_hold_the_repeats_and_the_control():
    decision, evidence = play(honest, takes_turns=True)
    assert decision.judgement.verdict == "proved"
    assert steps(evidence) == [("baseline", "swap"), ("mutant", "swap"), ("in-turn", "fork")]


def test_turns_prove_nothing_unless_the_test_passes_before_and_after():
    for failing in ([True, False], [False, True]):

        def answer(request, failing=failing):
            return run(A) if request.purpose == "control" and (not failing or failing.pop(0)) else honest(request)

        assert verdict_of(answer, takes_turns=True) == "flaky"


def test_a_test_that_cannot_run_twice_in_a_process_is_confirmed_in_several():
    seen = set()

    def answer(request):
        is_repeat = request in seen
        seen.add(request)
        return run() if is_repeat else honest(request)

    decision, evidence = play(answer, takes_turns=True)
    assert decision.judgement.verdict == "proved"
    assert [request.purpose for request in evidence].count("confirm") == 4


@pytest.mark.parametrize(
    ("again", "expected"),
    [
        (red(kind="TimeoutError", message="busy"), "flaky"),
        (red(message="assert connected"), "flaky"),
        (red(message="assert 0.3 == 2"), "proved"),
    ],
)
def test_the_failure_must_be_the_same_apart_from_its_values(again, expected):
    assert (
        verdict_of(lambda asked: run(results={A: again}) if asked.purpose == "confirm" else honest(asked)) == expected
    )


def test_running_out_of_stack_is_the_same_failure_at_any_depth():
    def answer(request):
        failure = red(kind="RecursionError", message=f"too deep in the {request.purpose}")
        return run(results={A: failure}) if request.is_mutated else run()

    assert verdict_of(answer) == "proved"


def test_a_stage_that_catches_the_mutant_ends_the_search():
    decision, evidence = play(honest, Claim(), takes_turns=True, stages=STAGES)
    assert decision.judgement.verdict == "proved"
    assert list(decision.baseline.results) == [A]
    assert all(request.tests for request in evidence if request.is_mutated)


def test_a_failure_that_needs_other_tests_to_be_left_out_is_no_catch():
    def answer(request):
        return run(A) if request.purpose == "mutant" and request.tests else run()

    assert verdict_of(answer, claim=Claim(), policy=ANY_CATCH, takes_turns=True, stages=STAGES) == "survived"


def test_a_crash_in_a_stage_counts_only_if_the_stage_passes_without_the_mutant():
    def crashing(*purposes):
        return lambda asked: run(ending="crashed") if asked.tests and asked.purpose in purposes else run()

    options = {"claim": Claim(), "policy": ANY_CATCH, "takes_turns": True, "stages": STAGES}
    assert verdict_of(crashing("mutant"), **options) == "crashed"
    assert verdict_of(crashing("mutant", "control"), **options) == "survived"


def test_a_spoilt_stage_ends_the_search_only_if_it_passes_without_the_mutant():
    options = {"claim": Claim(), "policy": Policy(may_fail=frozenset({A})), "takes_turns": True, "stages": STAGES}
    decision, evidence = play(lambda asked: run(B) if asked.is_mutated else run(), **options)
    assert decision.judgement.verdict == "extra-failures"
    assert all(request.tests for request in evidence if request.is_mutated)
    assert verdict_of(lambda asked: run(B) if asked.tests else run(), **options) == "survived"


def test_a_test_that_needs_others_gives_way_to_a_falsifier_that_does_not():
    def answer(request):
        return run(A, B) if request.is_mutated else run(B) if request.tests else run()

    decision, evidence = play(answer, Claim(), routes=("fresh",))
    assert (decision.judgement.verdict, decision.claim.falsifiers) == ("proved", (A,))
    assert [request.purpose for request in evidence if request.tests is None] == ["baseline", "mutant"]


def test_a_run_with_other_mutants_in_it_can_only_show_a_survivor():
    def answer(request):
        return run(B) if request.purpose == "together" else run()

    decision, evidence = play(answer, Claim(), may_share=True)
    assert decision.judgement.verdict == "survived"
    assert steps(evidence)[1:] == [("together", "swap"), ("mutant", "swap")]


def test_an_expected_failure_that_passes_catches_no_generated_mutant():
    def answer(request):
        return run(A) if request.is_mutated else run(results={A: Result("xfailed")})

    decision, _ = play(answer, Claim(), Policy(skips_red=True))
    assert decision.judgement.verdict == "survived"
    assert not decision.already_red


def test_a_failure_that_only_a_warm_process_shows_is_set_aside():
    decision, _ = play(lambda request: honest(request) if request.route == "swap" else run())
    assert (decision.judgement.verdict, decision.route) == ("survived", "fork")


def test_an_extra_failure_that_only_a_warm_process_shows_spoils_no_proof():
    assert verdict_of(lambda asked: run(A, B) if asked[:2] == ("mutant", "swap") else honest(asked)) == "proved"


def test_tests_that_fail_without_the_mutant_afterwards_prove_nothing():
    assert verdict_of(lambda request: run() if request.purpose == "baseline" else run(A)) == "flaky"


def test_cold_runs_that_disagree_are_flaky():
    assert verdict_of(lambda request: run(A) if request.purpose == "mutant" else run()) == "flaky"


def test_falsifiers_that_need_the_other_tests_are_confirmed_by_the_whole_suite():
    decision, evidence = play(lambda request: run() if request.tests else honest(request), routes=("fresh",))
    assert decision.judgement.verdict == "proved"
    assert [request.purpose for request in evidence if not request.tests][2:] == [*["confirm"] * 4, "control"]


def test_an_error_that_the_code_swallows_is_unviable_unless_the_control_has_it_too():
    def swallowing(*purposes):
        return lambda asked: replace(
            honest(asked), load_errors=sign("unbound") if asked.purpose in purposes else frozenset()
        )

    assert [verdict_of(swallowing("confirm")), verdict_of(swallowing("confirm", "control"))] == ["unviable", "proved"]


def test_a_failure_with_the_file_unread_is_no_proof_and_one_that_cannot_be_watched_says_so():
    def with_reads(read):
        return play(lambda request: replace(honest(request), read=read), edited=Edited({"m.c": (b"1", b"2")}))[0]

    assert with_reads(frozenset()).judgement.verdict == "not-loaded"
    assert (with_reads(None).judgement.verdict, with_reads(None).unchecked) == ("proved", {"read"})
    assert (with_reads(frozenset({"m.c"})).judgement.verdict, with_reads(frozenset({"m.c"})).unchecked) == (
        "proved",
        set(),
    )


def test_a_failure_beside_another_worker_must_come_again_alone():
    def colliding(request):
        return run(*[A] * (request.is_mutated and not request.alone), overlapped=True, footprint=Footprint(unseen=True))

    assert verdict_of(colliding) == "survived"


def test_repeats_and_green_claims_are_cold_and_each_repeat_has_a_baseline_with_its_seed():
    _, evidence = play(honest, policy=Policy(whole_runs=3))
    assert [(request.purpose, request.seed) for request in evidence][:6] == [
        (purpose, seed) for purpose in ("baseline", "mutant") for seed in range(3)
    ]
    assert {request.route for request in [*evidence, *play(lambda _: run(), GREEN)[1]]} == {"fork"}


def test_a_baseline_that_is_red_only_when_warm_is_tried_colder():
    decision, _ = play(lambda request: honest(request) if request.route == "fresh" else run(B))
    assert (decision.judgement.verdict, decision.route) == ("proved", "fresh")


def test_tests_that_are_red_anyway_are_left_out_unless_one_is_the_falsifier():
    def answer(request):
        return run(B, *[A] * request.is_mutated, broken_modules={"u.py": "no"}, exit_failed=not request.tests or None)

    decision, _ = play(answer, Claim(), Policy(skips_red=True))
    assert (decision.judgement.verdict, decision.claim.falsifiers) == ("proved", (A,))
    assert decision.already_red == {B, "u.py"}
    assert verdict_of(answer, claim=Claim(falsifiers=(B,)), policy=Policy(skips_red=True)) == "baseline-red"


def test_a_test_file_that_only_the_mutant_breaks_is_unviable():
    def answer(request):
        return replace(honest(request), broken_modules={"u.py": "no"} if request.is_mutated else {})

    assert verdict_of(answer, policy=Policy(skips_red=True)) == "unviable"


def alone(evidence):
    return [request.purpose for request in evidence if request.alone]


def with_footprint(overlapped=False, **fields):
    return lambda request: replace(honest(request), overlapped=overlapped, footprint=Footprint(**fields))


def test_runs_go_alone_only_as_far_as_their_suite_may_collide():
    assert alone(play(honest)[1]) == []
    assert alone(play(with_footprint(unseen=True))[1]) == []
    assert alone(play(with_footprint(True, unseen=True))[1]) == ["confirm"]
    port = with_footprint(resources=frozenset({"port 80"}))
    assert alone(play(port)[1]) == ["mutant", "confirm", "confirm", "control"]


def test_a_green_run_beside_another_that_shares_its_port_is_made_again_alone():
    def answer(request):
        shared = Footprint(resources=frozenset({"port 80"} if request.is_mutated else ()))
        return replace(honest(request) if request.alone else run(), footprint=shared, overlapped=True)

    assert verdict_of(answer) == "proved"


def test_a_failure_that_the_policy_does_not_allow_needs_no_confirming():
    decision, evidence = play(honest, Claim(), Policy(may_fail=frozenset({B})))
    assert (decision.judgement.verdict, decision.run.failed, len(evidence)) == ("extra-failures", [A], 2)
    assert verdict_of(honest, claim=Claim(), policy=Policy(may_fail=frozenset({A}))) == "proved"


def test_a_policy_that_is_not_exact_takes_a_failure_in_a_fixture():
    def answer(request):
        return run(results={A: red("setup")}) if request.is_mutated else run()

    verdicts = [verdict_of(answer, claim=Claim(), policy=Policy(exact=exact)) for exact in (True, False)]
    assert verdicts == ["wrong-reason", "proved"]


@pytest.mark.parametrize(("rest", "expected"), [(run(), "proved"), (run(B), "timeout")])
def test_the_tests_that_a_hang_held_up_run_afterwards(rest, expected):
    stuck = run(without=[A, B], collected=list(TESTS), ending="timeout", running={A: 9.0})
    answers = {"mutant": stuck, "confirm": stuck, "after-hang": rest}
    decision, evidence = play(lambda request: answers.get(request.purpose, run()), HANG)
    assert decision.judgement.verdict == expected
    assert [request.tests for request in evidence if request.purpose == "after-hang"] == [{B}]


def test_a_whole_confirming_run_must_agree_in_every_test():
    def answer(request):
        return run(A, B) if request.purpose == "confirm" else honest(request)

    assert verdict_of(answer, routes=("fresh",), can_select=False) == "flaky"


def test_a_disk_that_fills_during_the_confirming_run_is_named():
    def answer(request):
        return replace(honest(request), disk_full=request.purpose == "confirm")

    assert verdict_of(answer, routes=("fresh",)) == "crashed"


def test_a_baseline_is_tried_colder_only_if_that_could_help():
    def routes_tried(baseline, claim=NAMES_A):
        return [route for _, route in steps(play(lambda _: baseline, claim)[1])]

    assert routes_tried(run(B)) == list(ROUTES)
    assert routes_tried(hung()) == ["swap", "fresh"]
    assert routes_tried(run(), Claim(falsifiers=("t.py::test_absent",))) == ["swap"]


def test_a_suite_in_which_all_is_red_is_not_left_out():
    decision, _ = play(lambda _: run(*TESTS), Claim(), Policy(skips_red=True))
    assert (decision.judgement.verdict, decision.already_red) == ("baseline-red", frozenset())


def test_a_module_that_was_loaded_was_read():
    assert play(lambda request: replace(honest(request), read=None))[0].unchecked == set()


def test_a_failure_may_come_from_a_new_file_that_nothing_opened():
    decision, _ = play(lambda asked: replace(honest(asked), read=frozenset()), edited=Edited({"new.c": (None, b"1")}))
    assert (decision.judgement.verdict, decision.unchecked) == ("proved", {"read"})


def test_a_case_whose_id_changes_between_processes_is_named_by_its_function():
    def answer(request):
        case = P1 if request.route == "swap" else f"{P}[{request.purpose}]"
        return run(results={case: red() if request.is_mutated else Result("passed")}, without={P1} - {case})

    decision, _ = play(answer, Claim(), can_select=False)
    assert (decision.judgement.verdict, decision.claim.falsifiers) == ("proved", (P,))
    steady, _ = play(lambda request: run(*[P1] * request.is_mutated), Claim())
    assert steady.claim.falsifiers == (P1,)


def test_a_baseline_that_is_red_beside_another_worker_is_made_again_alone():
    def answer(request):
        return honest(request) if request.alone else run(B, overlapped=True)

    assert verdict_of(answer, routes=("fresh",)) == "proved"


def test_a_survivor_needs_one_run_and_so_does_a_crash_that_claims_nothing():
    def mutant_runs(whole, **options):
        _, evidence = play(lambda request: whole if request.is_mutated else run(), Claim(), **options)
        return [request.route for request in evidence if request.is_mutated]

    assert mutant_runs(run()) == mutant_runs(run(ending="crashed"), policy=Policy(exact=False)) == ["swap"]
    assert mutant_runs(run(ending="crashed")) == ["swap", "fork"]


def test_leaving_out_red_tests_costs_one_more_baseline_and_only_if_there_are_any():
    def played(*red_anyway):
        return play(lambda asked: run(*red_anyway, *[A] * asked.is_mutated), policy=Policy(skips_red=True))

    def baselines(evidence):
        return [route for purpose, route in steps(evidence) if purpose == "baseline"]

    decision, evidence = played(B)
    assert (baselines(played()[1]), baselines(evidence)) == (["swap"], ["swap", "fresh"])
    assert B not in [*decision.run.collected, *decision.run.results]


def test_a_catch_that_needs_one_confirmation_goes_alone_only_if_its_first_run_may_have_collided():
    assert alone(play(honest, Claim(), QUICK_CATCH, ("fresh",))[1]) == []
    assert alone(play(with_footprint(True, unseen=True), Claim(), QUICK_CATCH, ("fresh",))[1]) == ["confirm"]


def test_wrong_failures_of_a_warm_run_are_checked_in_a_shared_process():
    decision, evidence = play(lambda asked: run(A, B) if asked.is_mutated else run(), takes_turns=True)
    assert (decision.judgement.verdict, steps(evidence)[-1]) == ("extra-failures", ("in-turn", "fork"))


def test_a_mutant_that_makes_a_test_skip_shares_no_run():
    def answer(request):
        return run(results={A: Result("skipped")}) if request.is_mutated else run()

    decision, evidence = play(answer, Claim(), takes_turns=True, stages=STAGES, may_share=True)
    assert decision.judgement.verdict == "survived"
    assert "together" not in [request.purpose for request in evidence]
