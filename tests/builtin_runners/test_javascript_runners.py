"""vitest, jest, mocha and `node --test` give the same account of the same tests."""

import json
import os
import re
import subprocess

import pytest
from running import install, inventory, outcomes, runner
from support import require

ESM = """
import { describe, test, beforeEach, afterEach, %s } from "%s";
import assert from "node:assert";
import { total } from "../cart.js";
"""
COMMONJS = """
const assert = require("node:assert");
const { total } = require("../cart.js");
"""
IMPORTS = {
    "vitest": ESM % ("beforeAll, afterAll, expect", "vitest"),
    "jest": COMMONJS,
    "mocha": COMMONJS + "const [test, beforeAll, afterAll] = [it, before, after];\n",
    "node": ESM % ("before as beforeAll, after as afterAll", "node:test"),
}
TOTAL = "function total(price, qty) {\n  if (qty < 0) return 0;\n  return price * qty;\n}\n"
ZOO = """
const boom = () => { throw new RangeError("boom"); };
function helper(n) { assert.equal(n, 3, "not three"); }
describe("outer", () => describe("inner", () => {
  test("passes", () => assert.equal(process.env.FROM_SCRIPT, "yes"));
  test("fails", () => {
    helper(3);
    helper(total(2, 2));
  });
}));
test("twin", () => {});
test("twin", boom);
test.skip("skipped", boom);
describe("each", () => { beforeEach(boom); test("set-up", () => {}); });
describe("after", () => { afterEach(boom); test("teardown", () => {}); test("both", () => assert(false)); });
describe("all", () => { beforeAll(boom); test("one", () => {}); test("two", () => {}); });
describe("last", () => { afterAll(boom); test("one", () => {}); test("two", () => {}); });
test("dies", () => void process.kill(process.pid, "SIGHUP") ?? new Promise(() => setTimeout(() => {}, 9000)));
test("goes on", () => {});
"""


SCRIPTS = {"vitest": "vitest --bail 1", "jest": "jest --bail -w 2", "mocha": "mocha --bail -p", "node": "node --test"}


@pytest.fixture(params=list(SCRIPTS))
def name(request, box):
    """The runner of a package in `web/`, whose node_modules is at the root."""
    require("node")
    name = request.param
    if name != "node":
        install(box, name)
    is_commonjs = name in ("jest", "mocha")
    manifest = {
        "scripts": {"test": f"FROM_SCRIPT=yes {SCRIPTS[name]}"},
        "type": "commonjs" if is_commonjs else "module",
    }
    cart = TOTAL + ("exports.total = total;\n" if is_commonjs else "export { total };\n")
    box.write({"falsify.toml": "", "web/package.json": json.dumps(manifest), "web/cart.js": cart})
    return name


def test_outcomes_phases_and_chosen_tests(box, name):
    box.write({"web/test/a.test.js": IMPORTS[name] + ZOO, "web/test/b.test.js": IMPORTS[name] + "throw Error('no');"})
    a, counted = "web/test/a.test.js::", {} if name in ("node", "mocha") else {"counts": "call"}
    if counted:  # this error is raised by the runner, after the test's body has returned
        box.edit("web/test/a.test.js", 'test("dies"', 'test("counts", () => expect.assertions(1));\ntest("dies"')
    if name == "vitest":  # nothing in this error's stack shows that a fixture raised it
        fixture = (
            "{ port: ({}, use) => new Promise((_, fail) => setTimeout(() => fail(Error()))), ok: ({}, use) => use(1) }"
        )
        tests = 'it("fixture", ({ port }) => {}); it("body", ({ ok }) => assert(!ok));'
        box.edit(
            "web/test/a.test.js",
            'test("dies"',
            f'describe("x", () => {{ const it = test.extend({fixture}); {tests} }});\ntest("dies"',
        )
        counted |= {"x::fixture": "setup", "x::body": "call"}
    with runner(box, name) as run:
        whole = run("web", route="fork", keep_going=True, statements=True)
        chosen = run(
            "web",
            route="fork",
            only=frozenset({a + "outer::inner::passes", a + "twin #2"}),
            expected=tuple(whole.results),
            keep_going=name == "mocha",  # it loads every file
        )
    assert outcomes(whole, a) == {
        "outer::inner::passes": "passed",
        "outer::inner::fails": "call",
        "twin #1": "passed",
        "twin #2": "call",
        "skipped": "skipped",
        "each::set-up": "setup",
        "after::teardown": "teardown",
        "after::both": "setup" if name == "mocha" else "call",  # mocha leaves a suite once a hook has failed
        "all::one": "setup",
        "all::two": "setup",
        "last::one": "passed",
        "last::two": "teardown",
        "dies": "call",
        "goes on": "passed",
        **counted,
    }
    assert whole.results[a + "twin #2"].failures[0].text == "RangeError: boom"
    assert whole.results[a + "outer::inner::fails"].failures[0].statement == "helper(total(2, 2));"
    assert whole.broken_modules == {"web/test/b.test.js": "Error: no"}
    assert outcomes(chosen, a) == {"outer::inner::passes": "passed", "twin #1": "passed", "twin #2": "call"}


def test_verdicts_with_no_configuration(box, name):
    tests = 'test("negative", () => assert.strictEqual(total(2, -1), 0));\n'
    tests += 'test("waits", () => new Promise((done) => setTimeout(done, 20)));\n'
    box.write({"web/test/cart.test.js": IMPORTS[name] + tests, "web/unused.js": "if (1) {}\n"})
    box.spec(
        'id = "guard"\ndelete_guard = "qty < 0"\nfails_at = "total(2, -1)"',
        'id = "unread"\nfile = "web/unused.js"\ndelete_guard = "1"',
        'id = "rejection"\nexpect = "green"\nsuite = ["web/test"]\n'
        'text = { from = "return 0;", to = "return Promise.reject(Error()), 0;" }',
        top='file = "web/cart.js"\nfalsifier = "negative"',
    )
    verdicts = (done := box.check("--jobs", "1")).verdicts
    on_rejection = ["proved"] if name == "mocha" else ["extra-failures", "crashed"]  # as the runner's own status has it
    assert verdicts.pop("rejection") in on_rejection
    assert "-2" in done.rows["guard"]["failures"][0]["message"].partition("\n")[0]
    assert verdicts == {"guard": "proved", "unread": "not-loaded"}


@pytest.mark.parametrize("has_plugin", [False, True])
def test_a_kept_vitest_sees_each_edit_and_its_undoing(box, has_plugin):
    install(box, "vitest")
    test = """
        import { test } from "vitest";
        import { value } from "./a.ts";
        test("shows", () => { throw Error(`${value} ${process.env.SETTING} ${process.ppid}`); });
    """
    config = """
        import { setting } from "./b.ts";
        import { readFileSync } from "node:fs";
        const plugins = [];
        export default { plugins, test: { env: { SETTING: String(setting) }, environment: "./dom.js" } };
    """
    if has_plugin:  # it makes the compiled test depend on another file, and vite does not know that
        inline = """(code) => code.replace(/import . value.*/, () => readFileSync("a.ts", "utf8").slice(7))"""
        config = config.replace("[]", f'[{{ name: "inline", enforce: "pre", transform: {inline} }}]')
    # As jsdom's does, this environment has files compiled as for a browser.
    dom = 'name: "dom", transformMode: "web", viteEnvironment: "client", setup: () => ({ teardown() {} })'
    box.write({"dom.js": f"export default {{ {dom} }};"})
    box.write({"package.json": '{"type": "module"}', "a.test.ts": test, "vitest.config.ts": config})
    box.write({"a.ts": "export const value = 1;", "b.ts": "export const setting = 1;"})
    edits = [{"a.ts": b"export const value = 2;"}, {}, {"b.ts": b"export const setting = 3;"}]
    with runner(box, "vitest") as run:
        run(route="fork")  # with no seccomp filter, a first run that is red starts the server anew
        runs = [run(route="fork", contents=contents) for contents in edits]
    shown = [one.results["a.test.ts::shows"].failures[0].message.rpartition(" ") for one in runs]
    assert [values for values, _, _ in shown] == ["2 1", "1 1", "1 3"]
    assert shown[0][2] == shown[1][2] != shown[2][2]


def test_a_workspace_runs_each_member_with_its_own_script(box):
    require("node")
    test = 'require("node:test")("who", () => require("node:assert").equal(process.env.WHO, require("lib").%s));'
    for member in ("a", "b"):
        manifest = {"scripts": {"test": f"WHO={member} node --test spec/*.js"}}
        box.write({f"p/{member}/package.json": json.dumps(manifest), f"p/{member}/spec/x.js": test % member})
    box.write({"package.json": '{"scripts": {"test": "pnpm -r test"}}', "node_modules/.modules.yaml": ""})
    box.write({"p/lib/index.js": "module.exports = { a: 'a', b: 'b' };"})
    (box.root / "node_modules/lib").symlink_to("../p/lib")
    with runner(box, "node") as run:
        found = run(contents={"p/lib/index.js": b"exports.a = 'a';"})
    assert outcomes(found) == {"p/a/spec/x.js::who": "passed", "p/b/spec/x.js::who": "call"}


def test_subtests_scripts_and_a_hang_under_node(box):
    require("node")
    nested = 'await t.test("in", () => {}); await t.test("out", () => { throw 1; });'
    files = {"a.test.js": f'require("node:test")("t", async (t) => {{ {nested} }});', "b.test.js": "// passes"}
    files["spin.js"] = 'const test = require("node:test"); test("a", () => {}); test("b", () => { for (;;); });'
    with runner(box.write({"package.json": "{}", **files}), "node") as run:
        assert outcomes(run()) == {"a.test.js::t::in": "passed", "a.test.js::t::out": "call", "b.test.js": "passed"}
        hung = run("spin.js", seconds=3)
    assert hung.ending == "timeout"
    assert list(hung.results) == ["spin.js::a"]
    assert list(hung.running) == ["spin.js::b"]


# For each runner: a script that leaves `web/slow` out in the runner's own way, and how to get its results plainly.
OWN_COMMANDS = {
    "vitest": "vitest --exclude 'slow/**' --reporter=json --outputFile=$OUT",
    "jest": "jest --testPathIgnorePatterns /none/ /slow/ --json --outputFile=$OUT",
    "mocha": "mocha --recursive checks --reporter json --reporter-option output=$OUT",
    "node": "node --test --test-reporter=tap --test-reporter-destination=$OUT checks/*.js",
}


def plain_outcomes(name, text):
    if name == "node":
        points = re.findall(r"(?m)^ *(not )?ok \d+ - (t\d)( # SKIP)?", text)
        return {title: "skipped" if skip else "failed" if failed else "passed" for failed, title, skip in points}
    report = json.loads(text)
    if name == "mocha":
        kinds = {"passes": "passed", "failures": "failed", "pending": "skipped"}
        return {test["title"]: outcome for kind, outcome in kinds.items() for test in report[kind]}
    tests = (test for file in report["testResults"] for test in file["assertionResults"])
    return {test["title"]: test["status"].replace("pending", "skipped") for test in tests}


def test_the_baseline_is_that_of_the_plain_command(box, name, tmp_path, monkeypatch):
    require("npm")
    monkeypatch.setenv("OUT", str(tmp_path / "results"))
    monkeypatch.delenv("NO_COLOR", raising=False)
    script = f'NODE_OPTIONS="--max-old-space-size=999" KIND="${{KIND}}x" {OWN_COMMANDS[name]}'
    manifest = json.loads((box.root / "web/package.json").read_text())
    manifest["scripts"] = {"pretest": "node -e 'process.exit(+!!process.env.PICKY)'", "test": script}
    tests = """
        describe("group", () => { test("t1", () => assert.equal(process.env.KIND, "x")); test.skip("t2", () => {}); });
        test("t3", () => assert(false));
        const seen = JSON.stringify(Object.keys(process.env).filter((name) => /falsify|NO_COLOR/i.test(name)));
        test("t4", () => assert.equal(seen + process.env.NODE_OPTIONS, process.env.SEEN + "--max-old-space-size=999"));
    """
    monkeypatch.setenv("SEEN", json.dumps([key for key in os.environ if "FALSIFY" in key], separators=(",", ":")))
    box.write({"web/package.json": json.dumps(manifest), "web/checks/a.test.js": IMPORTS[name] + tests})
    box.write({"web/slow/b.test.js": IMPORTS[name] + 'test("t5", () => {});'})
    subprocess.run(["npm", "test"], cwd=box.root / "web", capture_output=True, check=False)
    plain = plain_outcomes(name, (tmp_path / "results").read_text())
    monkeypatch.setenv("PICKY", "1")  # a check that fails before the tests hides none of them
    with runner(box, name) as run:
        baseline = run("web")
    assert plain == {"t1": "passed", "t2": "skipped", "t3": "failed", "t4": "passed"}
    assert {test.rpartition("::")[2]: result.outcome for test, result in baseline.results.items()} == plain
    assert "web/checks/a.test.js::group::t1" in baseline.results
    found = inventory(box, name, "web")
    assert found.test_files == {"web/checks/a.test.js"}
    assert found.role("web/cart.js") == "source"


def test_tests_that_load_built_files_get_the_build_under_each_mutant(box):
    """`app` builds in its test script, behind a linter. `lib` has only a `build` script, which the user has run."""
    require("node", "npm")
    copy = "node -e \"fs.mkdirSync('dist', { recursive: true }); fs.copyFileSync('src.js', 'dist/index.js')\""
    lint = "node -e \"process.exit(+!/n > 9/.test(fs.readFileSync('src.js')))\""
    library = "exports.low = (n) => {\n  if (n < 0) return 0;\n  return n;\n};\n"
    tests = """
        const [test, { equal }] = [require("node:test"), require("node:assert")];
        test("high", () => equal(require("./dist").high(10), 9));
        test("low", () => equal(require("../lib/dist").low(-1), 0));
    """
    box.write({"falsify.toml": "", ".gitignore": "dist\n", "package.json": '{"workspaces": ["app", "lib"]}'})
    box.write({"app/package.json": json.dumps({"scripts": {"pretest": f"{lint} && {copy}", "test": "node --test"}})})
    box.write({"app/src.js": library.replace("low", "high").replace("n < 0) return 0", "n > 9) return 9")})
    box.write({"lib/package.json": json.dumps({"scripts": {"build": copy}}), "app/a.test.js": tests})
    box.write({"lib/src.js": library, "lib/dist/index.js": library, "lib/unused.js": library})
    box.spec(
        'id = "own"\nfile = "app/src.js"\ndelete_guard = "n > 9"\nfalsifier = "high"',
        'id = "member"\nfile = "lib/src.js"\ndelete_guard = "n < 0"\nfalsifier = "low"',
        'id = "unbuilt"\nfile = "lib/unused.js"\ndelete_guard = "n < 0"\nfalsifier = "low"',
    )
    box.commit()
    log = box.folder / "npm/_logs/2020-01-01T00_00_00_000Z-debug-0.log"
    log.parent.mkdir(parents=True)
    log.write_text("the user's own")
    box.env["npm_config_cache"] = str(box.folder / "npm")
    assert box.check("--jobs", "1").verdicts == {"own": "proved", "member": "proved", "unbuilt": "not-loaded"}
    assert log.exists()


@pytest.mark.parametrize("last_step", ["true", "test -e dist/late.js"])
def test_a_build_stops_once_the_files_that_the_tests_load_are_made(box, last_step):
    """A step that cannot do without one that was left out brings the whole build back."""
    require("node", "npm")
    copy = "node -e \"fs.copyFileSync('src.js', 'dist/{0}.js'); console.log('made', '{0}')\""
    tests = 'require("node:test")("two", () => require("node:assert").equal(require("./dist").n, 2));'
    scripts = {"pretest": f"rm -f dist/*; {copy.format('index')} && sleep 0.1 && {copy.format('late')} && {last_step}"}
    files = {"package.json": json.dumps({"scripts": {**scripts, "test": "node --test"}}), "a.test.js": tests}
    box.write({".gitignore": "dist\n", **files, **dict.fromkeys(("src.js", "dist/index.js"), "exports.n = 2;")})
    box.commit()
    with runner(box, "node") as run:
        assert run().is_green
        mutated = run(contents={"src.js": b"exports.n = 3;"})
    assert outcomes(mutated) == {"a.test.js::two": "call"}
    assert ("made late" in mutated.output) == (last_step != "true")


def test_a_folder_that_only_uses_the_package_is_a_demo(box):
    require("node")
    uses = 'require("shop");'
    files = {"site/page.js": uses, "site/menu.js": "", "cli/main.js": uses, "core/a.js": uses, "new/b.js": ""}
    files |= {"index.html": '<script src="/start.js"></script>', "start.js": 'require("./site/page.js");'}
    manifest = {"name": "shop", "bin": "./cli/main.js"}
    box.write({"package.json": json.dumps(manifest), "a.test.js": 'require("./core/a.js");', **files})
    assert inventory(box, "node").untested == {"site/page.js", "site/menu.js"}


def test_prove_judges_a_member_with_the_new_tests_of_another(box):
    require("node", "npm")
    manifest = {"scripts": {"test": "node --test"}}
    test = 'require("node:test")("%s", () => require("node:assert").equal(require("../lib").limit, %d));'
    box.write({"package.json": json.dumps({**manifest, "workspaces": ["app", "lib"]}), ".gitignore": "reports\n"})
    box.write(dict.fromkeys(("app/package.json", "lib/package.json"), json.dumps(manifest)))
    box.write({"lib/index.js": "exports.limit = 1;", "lib/a.test.js": "// passes"}).commit()
    box.write({"lib/index.js": "exports.limit = 2;", "app/b.test.js": test % ("limit", 2)})
    done = box.run("prove", "HEAD", "--format", "json", "--jobs", "1")
    assert {test["id"]: test["base"] for test in done.json["tests"]} == {"app/b.test.js::limit": "red"}
    assert done.status == 0
