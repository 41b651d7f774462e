"""The verdict table, on made-up runs."""

from hypothesis import given, settings
from hypothesis import strategies as st
from verdict_support import EDITED, GREEN, HANG, NAMES_A, P1, P2, TESTS, A, B, P, hung, of, red, run, sign

from falsify.model import Claim
from falsify.model.run import LoadError, Result
from falsify.proof import verdict
from falsify.proof.baseline import missing_file
from falsify.proof.breakage import Edited
from falsify.proof.reading import loaded_elsewhere


def test_the_declared_failure_is_a_proof():
    assert of(NAMES_A, run(A)).verdict == "proved"


def test_a_falsifier_that_is_not_in_the_suite_is_stale():
    found = of(Claim(falsifiers=("t.py::test_aa",)), run(A))
    assert (found.verdict, f"`{A}`" in found.fix) == ("stale", True)


def test_a_missing_file_is_stale_and_names_the_nearest():
    found = missing_file("tests/test_carts.py::test_a", "tests/test_carts.py", ["tests/test_cart.py"])
    assert (found.verdict, found.fix) == ("stale", "Did you mean `tests/test_cart.py::test_a`?")


def test_a_failure_in_the_baseline_is_red():
    found = of(NAMES_A, run(A), baseline=run(B))
    assert (found.verdict, found.excerpt) == ("baseline-red", f"{B}: assert 1 == 2")


def test_a_baseline_that_overruns_says_so():
    found = of(NAMES_A, run(A), baseline=hung(test=B))
    assert (found.verdict, "`timeout`" in found.fix) == ("baseline-red", True)


def test_a_baseline_that_does_not_finish_is_red():
    for ending, words in (("unbuilt", "it ended early"), ("crashed", "it ended early"), ("memory", "memory limit")):
        found = of(NAMES_A, run(A), baseline=run(without=[A], ending=ending, problem="it ended early"))
        assert found.verdict == "baseline-red" and words in found.cause


def test_a_falsifier_that_does_not_pass_in_the_baseline_is_red():
    for outcome in ("skipped", "xfailed", "xpassed"):
        assert of(NAMES_A, run(A), baseline=run(results={A: Result(outcome)})).verdict == "baseline-red"


def test_a_falsifier_in_a_skipped_module_is_red():
    for module, falsifier in (("u.py", "u.py::test_c"), ("sub", "sub/u.py::test_c")):
        found = of(Claim(falsifiers=(falsifier,)), run(), baseline=run(skipped_modules={module: "needs x"}))
        assert (found.verdict, found.excerpt) == ("baseline-red", "needs x")


def test_one_skipped_case_does_not_spoil_a_parametrised_falsifier():
    skip = {P2: Result("skipped")}
    assert of(Claim(falsifiers=(P,)), run(P1, results=skip), baseline=run(results=skip)).verdict == "proved"


def test_an_empty_suite_cannot_show_a_green_control():
    assert of(GREEN, run(without=TESTS), baseline=run(without=TESTS)).verdict == "baseline-red"


def test_a_defect_is_unviable_without_a_run():
    assert of(NAMES_A, run(A), edited=EDITED._replace(defect="It does not compile.")).verdict == "unviable"


def test_a_failed_build_is_unviable():
    found = of(NAMES_A, run(A, ending="unbuilt", problem="the build failed\nerror: x"))
    assert (found.verdict, found.excerpt) == ("unviable", "error: x")


def test_broken_code_is_unviable():
    for load_errors in (sign("import"), sign("unbound"), sign("uses", "new"), sign("lacks", "old")):
        assert of(NAMES_A, run(A, load_errors=load_errors)).verdict == "unviable"


def test_a_missing_name_that_the_edit_does_not_explain_is_a_finding():
    for load_errors in (
        sign("uses", "kept"),
        sign("uses", "old"),
        sign("lacks", "kept"),
        sign("uses", "new", "other.py"),
    ):
        assert of(NAMES_A, run(A, load_errors=load_errors)).verdict == "proved"


def test_a_failed_import_on_a_line_that_the_edit_wrote_is_unviable():
    edited = Edited({"m.py": (b"import a\nfrom b import c\n", b"import a\nfrom a import c\n")})
    runs = [
        run(A, load_errors=frozenset({LoadError("imports", "m.py", "ImportError", "", "c", line)})) for line in (1, 2)
    ]
    assert [of(NAMES_A, each, edited=edited).verdict for each in runs] == ["proved", "unviable"]


def test_a_module_that_the_baseline_never_imported_may_fail_to():
    mutant = run(A, load_errors=sign("import", file="other.py"))
    baselines = (run(), run(loaded=frozenset({"other.py"})))
    assert [of(NAMES_A, mutant, baseline=each).verdict for each in baselines] == ["proved", "unviable"]


def test_a_uuid_in_an_id_does_not_make_a_test_vanish():
    old, new = (
        run(*failed, results={f"{P}[{digit * 32}]": Result("passed")}) for digit, failed in (("a", []), ("b", [A]))
    )
    assert of(NAMES_A, new, baseline=old).verdict == "proved"


def test_a_file_that_was_read_from_the_users_tree_has_not_survived():
    assert of(GREEN, run(bypassed=frozenset({"m.py"}))).verdict == "not-loaded"


def test_a_break_that_the_baseline_has_too_is_provoked_on_purpose():
    assert of(NAMES_A, run(A, load_errors=sign("import")), baseline=run(load_errors=sign("import"))).verdict == "proved"


def test_an_early_end_is_a_crash():
    assert of(NAMES_A, run(A, ending="crashed")).verdict == "crashed"
    assert "--memory-limit" in of(NAMES_A, run(A, ending="memory")).fix


def test_a_runner_that_leaves_out_a_test_has_crashed():
    assert of(NAMES_A, run(A, without=[B], knows_its_tests=False)).verdict == "crashed"


def test_an_overrun_is_a_timeout():
    assert of(NAMES_A, hung(A, test=B)).verdict == "timeout"
    assert of(NAMES_A, hung()).verdict == "timeout"


def test_a_declared_hang_is_a_proof():
    assert of(HANG, hung()).verdict == "proved"


def test_a_hang_in_another_test_is_a_timeout():
    assert of(HANG, hung(test=B)).verdict == "timeout"


def test_a_hang_with_a_failure_is_a_timeout():
    assert of(HANG, hung(B)).verdict == "timeout"


def test_a_test_that_had_just_begun_has_not_hung():
    assert of(HANG, hung(seconds=0.5)).verdict == "timeout"
    assert of(HANG, hung(seconds=5), baseline=run(results={A: Result("passed", seconds=3)})).verdict == "timeout"


def test_a_failure_in_place_of_a_hang_is_the_wrong_test():
    assert of(HANG, run(A)).verdict == "wrong-test"


def test_the_tests_after_a_hang_must_be_green():
    assert verdict.after_hang(HANG, run(), run(without=[A])) is None
    for rest in (run(B, without=[A]), hung(test=B), run(ending="crashed")):
        assert verdict.after_hang(HANG, run(), rest).verdict == "timeout"


def test_a_file_that_was_not_loaded_has_not_survived():
    elsewhere = run(loaded=frozenset({"/lib/m.py"}))
    for claim in (NAMES_A, GREEN):
        found = of(claim, elsewhere)
        assert (found.verdict, "/lib/m.py" in found.fix) == ("not-loaded", True)


def test_runs_that_disagree_are_flaky():
    for other in (run(), run(A, B), run(results={A: red("setup")})):
        assert of(NAMES_A, run(A), other).verdict == "flaky"


def test_runs_that_agree_are_not():
    assert of(NAMES_A, run(A), run(A), run(A)).verdict == "proved"


def test_a_pass_on_a_rerun_is_flaky():
    assert of(NAMES_A, run(A, results={B: Result("passed", reran=True)})).verdict == "flaky"


def test_no_failure_is_a_survivor():
    assert of(NAMES_A, run()).verdict == "survived"
    assert of(NAMES_A, run(without=[A])).verdict == "survived"


def test_another_failure_is_the_wrong_test():
    found = of(NAMES_A, run(B))
    assert (found.verdict, found.excerpt) == ("wrong-test", f'falsifier = "{B}"')


def test_too_few_failures_is_the_wrong_test():
    found = of(Claim(falsifiers=(P,), failures=2), run(P1))
    assert (found.verdict, found.excerpt) == ("wrong-test", "failures = 1")


def test_too_many_cases_are_extra():
    for failures in (None, 1):
        found = of(Claim(falsifiers=(P,), failures=failures), run(P1, P2))
        assert (found.verdict, found.excerpt) == ("extra-failures", "failures = 2")


def test_counted_cases_are_a_proof():
    for failures in (2, "any"):
        assert of(Claim(falsifiers=(P,), failures=failures), run(P1, P2)).verdict == "proved"


def test_an_undeclared_failure_is_extra():
    found = of(NAMES_A, run(A, B))
    assert (found.verdict, found.excerpt) == ("extra-failures", f'also_fails = ["{B}"]')


def test_also_fails_may_fail_or_not():
    claim = Claim(falsifiers=(A,), also_fails=("*::test_b",))
    assert (of(claim, run(A, B)).verdict, of(claim, run(A)).verdict) == ("proved", "proved")


def test_a_test_that_no_longer_runs_is_extra():
    for mutant in (run(A, without=[B]), run(A, results={B: Result("skipped")})):
        assert of(NAMES_A, mutant).verdict == "extra-failures"


def test_a_green_control_is_a_proof():
    assert of(GREEN, run()).verdict == "proved"


def test_a_green_control_allows_no_failure():
    assert [of(GREEN, each).verdict for each in (run(A), run(without=[B]))] == ["extra-failures"] * 2


def test_a_failure_in_a_fixture_is_the_wrong_reason():
    for phase in ("setup", "teardown"):
        found = of(NAMES_A, run(results={A: red(phase)}))
        assert (found.verdict, phase in found.cause) == ("wrong-reason", True)


def test_fails_with_looks_at_the_type_and_the_message():
    mutant = run(results={A: red(kind="KeyError", message="'pen'")})
    verdicts = [of(Claim(falsifiers=(A,), fails_with=text), mutant).verdict for text in ("KeyError", "pen", "ink")]
    assert verdicts == ["proved", "proved", "wrong-reason"]


def test_fails_at_looks_at_the_statement():
    verdicts = [of(Claim(falsifiers=(A,), fails_at=text), run(A)).verdict for text in ("f()  == 2", "g()")]
    assert verdicts == ["proved", "wrong-reason"]


def test_a_repeat_must_fail_in_the_same_way():
    def repeats(again, claim=NAMES_A, first=None):
        return verdict.repeats(claim, run(), first or run(A), again)

    assert repeats(run(A, without=[B]))
    assert repeats(hung(), HANG, hung())
    assert not repeats(run(), HANG, hung())
    for again in (run(), run(A, ending="crashed"), run(results={A: red("setup")}), run(A, exit_failed=False)):
        assert not repeats(again)


def test_a_repeat_of_the_whole_suite_must_agree_in_every_test():
    assert verdict.repeats(NAMES_A, run(), run(A), run(A), is_whole=True)
    assert not verdict.repeats(NAMES_A, run(), run(A), run(A, B), is_whole=True)


def test_a_case_that_has_another_id_in_the_repeat_is_known_by_its_function():
    def with_case(case, result):
        return run(results={f"{P}[{case}]": result})

    claim, first = Claim(falsifiers=(P,)), with_case("12:00", red())
    assert verdict.repeats(claim, run(), first, with_case("12:01", red()))
    assert not verdict.repeats(claim, run(), first, with_case("12:01", Result("passed")))
    assert not verdict.repeats(claim, run(), first, run(P1))
    assert verdict.unrestored(claim, run(), first, with_case("12:02", Result("passed"))) is None


def test_cases_may_come_and_go_but_not_their_function():
    assert of(NAMES_A, run(A, without=[P1])).verdict == "proved"
    assert of(NAMES_A, run(A, without=[P1, P2])).verdict == "extra-failures"


def test_the_control_must_run_and_pass_the_falsifiers():
    assert verdict.unrestored(NAMES_A, run(), run(A), run()) is None
    for control in (run(A), run(without=[A]), run(results={A: Result("skipped")}), run(ending="crashed")):
        assert verdict.unrestored(NAMES_A, run(), run(A), control).verdict == "flaky"


def test_an_exit_status_refutes_the_reports_and_never_stands_in_for_them():
    assert of(NAMES_A, run(A, exit_failed=False)).verdict == "survived"
    assert of(NAMES_A, run(exit_failed=True)).verdict == "survived"
    assert of(GREEN, run(exit_failed=True)).verdict == "extra-failures"
    assert of(NAMES_A, run(A), baseline=run(exit_failed=True)).verdict == "baseline-red"


def test_a_full_disk_is_no_catch():
    no_room = run(results={A: red(kind="OSError", message="[Errno 28] No space left on device")})
    assert [of(NAMES_A, each).verdict for each in (run(A, disk_full=True), no_room)] == ["crashed", "crashed"]
    assert of(Claim(falsifiers=(A,), fails_with="No space left on device"), no_room).verdict == "proved"


def test_a_file_of_any_kind_that_nothing_read_has_not_survived():
    edited = Edited({"m.c": (b"1", b"2")})
    verdicts = [of(GREEN, run(read=read), edited=edited).verdict for read in (frozenset(), frozenset({"m.c"}), None)]
    assert verdicts == ["not-loaded", "proved", "proved"]


def test_that_the_baseline_read_a_file_counts_only_if_the_mutant_removes_it():
    def with_contents(after):
        baseline, edited = run(read=frozenset({"m.c"})), Edited({"m.c": (b"1", after)})
        return of(GREEN, run(read=frozenset()), baseline=baseline, edited=edited).verdict

    assert [with_contents(b"2"), with_contents(None)] == ["not-loaded", "proved"]


def test_fails_with_excuses_only_the_very_error():
    mutant = run(results={A: red(kind="SomeError", message="it broke")}, load_errors=sign("unbound"))
    verdicts = [of(Claim(falsifiers=(A,), fails_with=text), mutant).verdict for text in ("SomeError", "Error", "it")]
    assert verdicts == ["proved", "unviable", "unviable"]


def test_a_missing_attribute_is_judged_by_the_code_and_not_by_its_comments():
    def with_edit(before, after):
        return of(NAMES_A, run(A, load_errors=sign("uses", "totals")), edited=Edited({"m.py": (before, after)})).verdict

    assert with_edit(b"a.total  # totals", b"a.totals") == "unviable"
    assert with_edit(b"a.totals = 0\nb = a.totals", b"b = a.totals") == "unviable"
    assert with_edit(b"if b: a.totals", b"a.totals") == "proved"


def test_a_falsifier_that_several_tests_answer_to_is_stale():
    found = of(Claim(falsifiers=("same",)), run(A), baseline=run(shared_names={"same": [A, B]}))
    assert (found.verdict, found.excerpt) == ("stale", f"{A}\n{B}")


def test_a_flood_of_failures_is_declared_in_a_few_lines():
    flood = run(A, *(f"{P}[{number}]" for number in range(500)))
    assert of(NAMES_A, flood).excerpt == f'also_fails = ["{P}"]'


def test_a_repeated_hang_must_be_as_long_and_in_the_same_test():
    assert not verdict.repeats(HANG, run(), hung(), hung(seconds=0.5))
    assert not verdict.repeats(Claim("hang", (P,)), run(), hung(test=P1), hung(test=P2))


def test_a_skipped_module_excuses_only_its_own_falsifiers():
    baseline = run(skipped_modules={"u.py": "needs x"})
    claims = [Claim(falsifiers=(test,)) for test in ("v.py::test_c", "u.py::Case::test_c")]
    assert [of(claim, run(), baseline=baseline).verdict for claim in claims] == ["stale", "baseline-red"]


def test_a_runner_that_reports_every_test_has_not_crashed():
    assert of(NAMES_A, run(A, knows_its_tests=False)).verdict == "proved"


def test_every_falsifier_must_hang_and_no_other_test():
    both = run(without=[A, B], ending="timeout", running={A: 9.0, B: 9.0})
    assert of(Claim("hang", (A, B)), both).verdict == "proved"
    assert of(Claim("hang", (A, B)), hung()).verdict == "timeout"
    assert of(HANG, both).verdict == "timeout"
    assert of(Claim("hang", (A,), also_fails=(B,)), both).verdict == "timeout"


def test_an_overrun_outside_any_test_is_no_hang():
    assert of(Claim("hang"), run(ending="timeout")).verdict == "timeout"


def test_a_hang_lasts_twice_the_usual_time_and_a_tenth_of_the_limit():
    slow = run(results={A: Result("passed", seconds=3)})
    assert [of(HANG, hung(seconds=each), baseline=slow).verdict for each in (5.9, 6)] == ["timeout", "proved"]
    assert [of(HANG, hung(seconds=each)).verdict for each in (0.95, 1)] == ["timeout", "proved"]


def test_after_a_hang_another_case_may_hang_and_an_allowed_test_may_fail():
    claim = Claim("hang", (P,), also_fails=(B,))
    assert verdict.after_hang(claim, run(), hung(B, test=P2)) is None
    assert verdict.after_hang(claim, run(), run(P2)).verdict == "timeout"


def test_a_failure_shows_that_the_edit_was_felt_however_the_file_was_read():
    for mutant in (run(A, loaded=frozenset()), run(A, bypassed=frozenset({"m.py"}))):
        assert of(NAMES_A, mutant).verdict == "proved"


def test_a_copy_is_known_by_its_package_and_name():
    loaded = {"/lib/shop/cart.py", "/lib/other/cart.py", "/lib/myshop/cart.py", "old/shop/cart.py", "/lib/top.py"}
    found = [loaded_elsewhere(file, run(loaded=loaded)) for file in ("a/src/shop/cart.py", "src/top.py")]
    assert found == [["/lib/shop/cart.py"], ["/lib/top.py"]]


def test_a_test_that_passes_against_its_xfail_mark_has_run():
    assert of(NAMES_A, run(A, results={B: Result("xpassed")})).verdict == "proved"


def test_a_module_attribute_is_a_break_only_where_the_edit_brought_it_in():
    edited = Edited({"m.py": (b"pass\npass\nx = a.c\n", b"pass\ny = a.c\npass\n")})

    def with_error(error, line):
        return of(
            NAMES_A, run(A, load_errors={LoadError("imports", "m.py", error, "", "c", line)}), edited=edited
        ).verdict

    assert [with_error("AttributeError", 2), with_error("ImportError", 2)] == ["proved", "unviable"]
    assert with_error("ImportError", 3) == "proved"


def test_an_import_that_may_never_have_worked_hides_no_other_break():
    load_errors = sign("import", file="a.py") | sign("unbound", file="z.py")
    assert of(NAMES_A, run(A, load_errors=load_errors)).verdict == "unviable"


def test_a_break_in_the_mutated_file_is_named_first():
    assert "`m.py`" in of(NAMES_A, run(A, load_errors=sign("unbound", file="a.py") | sign("unbound"))).cause


OUTCOMES = st.sampled_from([Result("passed"), Result("skipped"), Result("xfailed"), red(), red("setup")])


@settings(derandomize=True, max_examples=200, database=None, deadline=None)
@given(st.dictionaries(st.sampled_from(TESTS), OUTCOMES), st.sets(st.sampled_from(TESTS), min_size=1))
def test_a_proof_is_exactly_the_named_tests_failing_and_the_rest_passing(results, named):
    mutant = run(results=results)
    expected = {test: red() if test in named else Result("passed") for test in TESTS}
    is_exact = all(
        (mutant.results[t].outcome, mutant.results[t].failures) == (r.outcome, r.failures) for t, r in expected.items()
    )
    assert (of(Claim(falsifiers=tuple(named)), mutant).verdict == "proved") == is_exact
