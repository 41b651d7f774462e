"""`go test`, in a module that is not at the project's root."""

import json

import pytest
from running import outcomes, runner
from support import require

from falsify.system import process

ZOO = """
package zoo

import ("os"; "testing"; "time")

func TestFails(t *testing.T) {
	if 1+1 != 3 {
		t.Errorf("\\n\\tError Trace:\\t/a/b.go:1\\n\\tError:\\tNot equal:\\n\\t\\texpected: 3\\n\\t\\tactual  : %d", 2)
	}
}
func TestTable(t *testing.T) {
	for _, name := range []string{"first", "nil (map)", "last"} {
		t.Run(name, func(t *testing.T) {
			if name == "nil (map)" { var m map[int]int; m[0] = 1 }
		})
	}
}
func TestOwnFailure(t *testing.T) { t.Run("fine", func(*testing.T) {}); t.Fail() }
func TestExits(t *testing.T) { os.Exit(3) }
func TestInGoroutine(t *testing.T) { t.Parallel(); go panic("lost"); time.Sleep(time.Minute) }
func TestBystander(t *testing.T) { t.Parallel(); time.Sleep(50 * time.Millisecond) }
func TestSkipped(t *testing.T) { t.Skip("later") }
"""
CASES = ["TestTable/first", "TestTable/nil_(map)", "TestTable/last"]


@pytest.fixture
def module(box):
    require("go")
    return box.write({"falsify.toml": "", "svc/go.mod": "module example.invalid/svc\n\ngo 1.19\n"})


def test_the_tests_after_one_that_ends_its_program_still_run(module):
    with runner(module.write({"svc/zoo/zoo_test.go": ZOO}), "go") as run:
        first = run(statements=True)
        chosen = run(only=frozenset({f"svc/zoo::{CASES[1]}"}), expected=tuple(f"svc/zoo::{case}" for case in CASES))
    assert outcomes(first, "svc/zoo::") == {
        "TestFails": "call",
        CASES[0]: "passed",
        CASES[1]: "call",
        "TestOwnFailure": "call",
        "TestOwnFailure/fine": "passed",
        "TestExits": "call",
        "TestInGoroutine": "call",
        "TestBystander": "passed",
        "TestSkipped": "skipped",
    }
    failure = first.results["svc/zoo::TestFails"].failures[0]
    assert (failure.text, failure.statement.split()[:2]) == ("Not equal: expected: 3 actual  : 2", ["if", "1+1"])
    assert first.results[f"svc/zoo::{CASES[1]}"].failures[0].text == "panic: assignment to entry in nil map"
    assert chosen.results[f"svc/zoo::{CASES[1]}"].failures[0].kind == "panic"
    assert chosen.read is None or "svc/zoo/zoo_test.go" in chosen.read
    assert outcomes(chosen, "svc/zoo::") == dict(zip(CASES, ["passed", "call", "passed"], strict=True))


def test_verdicts_with_no_configuration(module):
    code = "package svc\n\nvar Leaks = 0\n\nfunc Abs(n int) int {\n\tif n < 0 {\n\t\treturn -n\n\t}\n\treturn n\n}\n"
    tests = """
        package svc
        import ("os"; "testing")
        func TestMain(m *testing.M) { if Leaks > 1 { os.Exit(1) }; os.Exit(m.Run() + Leaks) }
        func TestAbs(t *testing.T) {
            t.Run("negative", func(t *testing.T) { if Abs(-2) != 2 { t.Error("signed") } })
            t.Run("positive", func(t *testing.T) { if Abs(2) != 2 { t.Fail() } })
        }
    """
    module.write({"svc/remote.go": "//go:build remote\n\npackage svc\n\nconst Tries = 3\n"})
    module.write({"svc/abs.go": code, "svc/abs_test.go": tests, "svc/cmd/a.go": "package cmd\n"}).spec(
        'id = "case"\ndelete_guard = "n < 0"\nfalsifier = "TestAbs/negative"\nfails_with = "signed"',
        'id = "function"\ndelete_guard = "n < 0"\nfalsifier = "TestAbs"',
        'id = "typo"\ntext = { from = "return -n", to = "return -m" }\nfalsifier = "svc::TestAbs"',
        'id = "init"\ntext = { from = "= 0", to = "= []int{}[Abs(1)]" }\nfalsifier = "TestAbs"',
        'id = "gives-up"\ntext = { from = "= 0", to = "= 2" }\nfalsifier = "TestAbs"',
        'id = "main"\ntext = { from = "= 0", to = "= 1" }\nexpect = "green"\nsuite = []',
        'id = "tag"\nfile = "svc/remote.go"\ntext = { from = "3", to = "x" }\nexpect = "green"\nsuite = []',
        top='file = "svc/abs.go"',
    )
    done = module.check()
    assert done.verdicts == {
        "case": "proved",
        "function": "proved",
        "typo": "unviable",
        "init": "unviable",
        "gives-up": "crashed",
        "main": "extra-failures",
        "tag": "not-loaded",
    }
    assert "-tags=remote" in done.out
    assert "undefined: m" in done.out


def test_a_run_may_collide_only_once_it_has_used_something_shared(module):
    tests = """
        package svc
        import ("os"; "testing")
        func TestOwn(t *testing.T) { os.WriteFile(t.TempDir()+"/a", nil, 0o600) }
        func TestShared(t *testing.T) { os.WriteFile("%s", nil, 0o600) }
    """
    with runner(module.write({"svc/a_test.go": tests % (module.folder / "lock")}), "go") as run:
        if not any(restriction.watched for restriction in process.restrictions):
            pytest.skip("needs the seccomp filter")
        own = run(only=frozenset({"svc::TestOwn"}))
        shared = run(only=frozenset({"svc::TestShared"}))
    assert not own.footprint.may_collide
    assert shared.footprint.may_collide


def test_prove_sets_the_tag_that_a_new_test_needs(module):
    code = "package svc\n\nfunc Limit() int {\n\treturn %d\n}\n"
    test = 'package svc\n\nimport "testing"\n\nfunc Test%s(t *testing.T) {\n\tif Limit() < %d {\n\t\tt.Fail()\n\t}\n}\n'
    module.write({"svc/a.go": code % 1, "svc/a_test.go": test % ("Some", 1)}).commit()
    module.write({"svc/a.go": code % 2, "svc/slow_test.go": "//go:build slow\n\n" + test % ("Two", 2)})
    done = module.run("prove", "HEAD", "--jobs", "1", "--format", "json")
    assert done.status == 0
    assert "-tags=slow" in json.loads(done.out)["mutants"][0]["suite"]
