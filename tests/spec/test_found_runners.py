"""A spec that names no runner gets the one that its project uses."""

import json
import sys
import venv

import pytest

from falsify.model import Suite
from falsify.model.errors import FalsifyError
from falsify.runners import registry
from falsify.spec import declaration, load, open_project

CASE = "import unittest\nclass T(unittest.TestCase): ...\n"


def package(test=None, **keys):
    return json.dumps({"scripts": {"test": test} if test else {}} | keys)


def suite_of(box, keys):
    box.write({"mutants/m.toml": '[[mutant]]\nid = "m"\ntext = { from = "a", to = "b" }\n' + keys})
    return load(open_project(box.root))[0].suite


@pytest.mark.parametrize(
    ("files", "path", "runner"),
    [
        ({"package.json": package("vitest run")}, "src/a.ts", "vitest"),
        ({"package.json": "\ufeff" + package("eslint . && cross-env A=1 jest --ci")}, "a.js", "jest"),
        ({"package.json": package("c8 node --test", devDependencies={"jest": "*"})}, "a.mjs", "node"),
        ({"package.json": json.dumps({"scripts": {"test": "npm run unit", "unit": "jest"}})}, "a.js", "jest"),
        ({"package.json": package(), "vitest.config.ts": ""}, "a.ts", "vitest"),
        ({"package.json": package()}, "a.js", "node"),
        ({"package.json": package("ava")}, "a.js", None),
        ({"package.json": package("vitest"), "p/a/package.json": "{}"}, "p/a/x.ts", "vitest"),
        ({"package.json": package("vitest"), "p/a/package.json": package("jest")}, "p/a/x.ts", "jest"),
        (
            {"package.json": package("turbo test", workspaces=["p/*"]), "p/a/package.json": package("jest")},
            "b.js",
            "jest",
        ),
        ({"package.json": package("jest"), "go.mod": ""}, "a/b.go", "go"),
        ({"pyproject.toml": "", "svc/go.mod": ""}, "svc/testdata/a.json", "go"),
        ({"pyproject.toml": "", "package.json": package("jest")}, "data.json", "pytest"),
        ({"package.json": package("jest")}, "tool.py", "pytest"),
        ({"falsify.toml": ""}, "a.go", None),
    ],
)
def test_the_runner_of_a_file(box, files, path, runner):
    assert registry.detect(open_project(box.write(files).root), path) == runner


@pytest.mark.parametrize(
    ("keys", "suite"),
    [
        ('file = "web/a.js"\nfalsifier = "adds"', Suite(("web",), "jest")),
        ('file = "web/a.js"\nfalsifier = "loads index.js"', Suite(("web",), "jest")),
        ('file = "web/a.js"\nfalsifier = "adds"\nsuite = ["-t", "a"]', Suite(("web", "-t", "a"), "jest")),
        ('file = "data.json"\nfalsifier = "./web/a.test.js::adds"', Suite(("web/a.test.js",), "jest")),
        ('file = "svc/a.go"\nfalsifier = "TestA/b"', Suite(("./svc/...",), "go")),
        ('file = "svc/a.go"\nfalsifier = "svc/x::TestA/b"', Suite(("./svc/x",), "go")),
        ('file = "web/a.js"\nfalsifier = "tests/test_a.py::test_a"', Suite(("tests/test_a.py",))),
        ('file = "web/a.js"\nfalsifier = "*::test_a"', Suite()),
        ('file = "svc/a.go"\nexpect = "green"\nsuite = ["tests"]', Suite(("tests",))),
    ],
)
def test_the_runner_and_suite_of_a_mutant(box, keys, suite):
    files = {"web/package.json": package("jest"), "web/a.test.js": "", "svc/go.mod": "", "tests/test_a.py": ""}
    assert suite_of(box.write(files), keys) == suite


def test_tests_of_an_unknown_runner_are_not_given_to_pytest(box):
    box.write({"package.json": package("ava"), "a.js": "", "test/a.js": ""})
    for falsifier in ("adds", "test/a.js::adds"):
        with pytest.raises(FalsifyError, match=r"m.toml:5: .*no built-in runner was found for `a.js`"):
            suite_of(box, f'file = "a.js"\nfalsifier = "{falsifier}"')


def test_a_configured_runner_cannot_take_the_name_of_a_built_in_one(box):
    box.write({"go.mod": "", "falsify.toml": 'runners.go = { test = ["./t"], results = "tap" }'})
    done = box.run("list")
    assert done.status == 2
    assert "`go` is a built-in runner" in done.err


def test_no_runner_fits_a_project_that_has_no_tests_of_a_known_kind(box):
    project = open_project(box.write({"Makefile": "test:\n", "cap.c": ""}).root)
    assert registry.find(project, "cap.c") is None


def test_a_released_spec_keeps_its_digest(box):
    box.write({"package.json": package("jest")})
    spec = 'in = "f"\n[[mutant]]\nid = "m"\nfile = "a.js"\ntext = { from = "a", to = "b" }\nfalsifier = "t.py::t"'
    (mutant,) = load(open_project(box.write({"mutants/m.toml": spec}).root))
    assert declaration(mutant) == "2f43fadea3c23a63be9156affeede755690651ce80456248efbb5c46bb43ec47"


@pytest.mark.parametrize(
    ("files", "runner"),
    [
        ({"tests/test_a.py": CASE}, "unittest"),
        ({"shop/tests.py": CASE, "manage.py": ""}, "django"),
        ({"tests/test_a.py": CASE, "tests/test_b.py": "import pytest\n"}, "pytest"),
        ({"tests/test_a.py": "def test_a(): ...\n"}, "pytest"),
    ],
)
def test_an_interpreter_with_no_pytest(box, files, runner):
    venv.create(box.root / ".bare", symlinks=True)
    project = open_project(box.write(files).root)
    assert registry.detect(project.configured({"python": ".bare"}), "shop/a.py") == runner
    assert registry.detect(project.configured({"python": sys.executable}), "shop/a.py") == "pytest"


def test_a_spec_in_a_subfolder_earns_a_warning_and_a_copy_by_mutmut_does_not(box):
    spec = '[[mutant]]\nid = "m"\n'
    copies = {"tests/data/a.toml": spec, "mutants/tests/data/a.toml": spec, "mutants/src/b.toml": "x = 1"}
    warnings = []
    assert load(open_project(box.write(copies | {"mutants/cart/a.toml": spec}).root), warnings.append) == []
    assert [warning.partition(" will not be read")[0] for warning in warnings] == ["mutants/cart/a.toml"]
