import json
import os
from pathlib import Path
from typing import get_args
from xml.etree import ElementTree

import jsonschema
import pytest
from junitparser import JUnitXml
from sample_receipts import FILE, discovered, filled_with, proof, proven, receipt, stale, survivor, varied
from support import CART, NEGATIVE, REPOSITORY

from falsify.model.errors import FalsifyError
from falsify.model.receipt import Gate, Shard, Site, Verdict
from falsify.report import FORMATS, render, show

EVERY_VERDICT = receipt(*(proof(verdict, verdict=verdict) for verdict in get_args(Verdict)))
DOCUMENTS = [format for format in FORMATS if format != "json"]


@pytest.mark.parametrize("format", DOCUMENTS)
def test_every_format_says_what_it_does_not_cover(format):
    assert "incomplete, 2 pending" in render(receipt(proof(), complete=False, pending=["a", "b"]), format)
    assert "shard 2/3" in render(receipt(proof(), shard=Shard(2, 3)), format)
    assert "nothing was judged" in render(receipt(), format)
    assert "0 pending" not in render(receipt(proof(), complete=False), format)
    assert "stopped early; 1 of 1 proved so far" in render(receipt(proof(), complete=False), format)
    assert "reused" in render(receipt(proof(cached=True)), format)


def cases(made):
    return {case.name: case for suite in JUnitXml.fromstring(render(made, "junit").encode()) for case in suite}


def test_junit_passes_only_proofs():
    found = cases(EVERY_VERDICT)
    assert [name for name, case in found.items() if case.is_passed] == ["proved"]
    assert [name for name, case in found.items() if case.is_error] == ["baseline-red", "not-loaded"]


def test_junit_has_gates_causes_and_totals():
    document = JUnitXml.fromstring(render(varied(), "junit").encode())
    assert (document.tests, document.failures, document.errors) == (8, 3, 0)
    found = cases(varied())
    assert "never true" in found["cap"].result[0].message
    assert "Fix: Write a test" in found["cap"].result[0].text
    assert "assert -5 == 0" in found["guard"].system_out
    assert found["suite"].is_passed
    assert "F401" in found["lint"].result[0].text


@pytest.mark.parametrize("pending", [[], ["later"]])
def test_junit_of_an_interrupted_run_does_not_pass(pending):
    assert sum(case.is_error for case in cases(receipt(proof(), complete=False, pending=pending)).values()) == 1


def test_junit_of_a_run_that_judged_nothing_does_not_pass():
    assert [case.is_skipped for case in cases(receipt()).values()] == [True]


def test_junit_has_only_the_totals_that_jenkins_allows():
    root = ElementTree.fromstring(render(varied(), "junit"))
    assert set(root.attrib) == {"name", "time", "tests", "failures", "errors"}
    assert root[0].get("skipped") == "1"


@pytest.fixture(scope="module")
def stryker_schema():
    modules = Path(os.environ.get("FALSIFY_NODE_MODULES", REPOSITORY / "node_modules"))
    path = modules / "mutation-testing-report-schema/dist/src/mutation-testing-report-schema.json"
    if not path.is_file():
        reason = f"{path} is absent: run `npm install --no-save mutation-testing-report-schema`"
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)
    return json.loads(path.read_bytes())


@pytest.mark.parametrize(
    "made", [varied(), proven(), discovered(), EVERY_VERDICT, receipt(), filled_with("\x1b<|>\udc80")]
)
def test_stryker_is_valid(made, stryker_schema):
    jsonschema.validate(json.loads(render(made, "stryker")), stryker_schema)


def stryker_mutants(made):
    files = json.loads(render(made, "stryker"))["files"]
    return {mutant["id"]: mutant for file in files.values() for mutant in file["mutants"]}


def test_stryker_counts_only_proofs_as_detected():
    found = stryker_mutants(EVERY_VERDICT)
    assert [name for name, mutant in found.items() if mutant["status"] in ("Killed", "Timeout")] == ["proved"]
    assert all(mutant["statusReason"].startswith(name) for name, mutant in found.items())


def test_stryker_shows_every_row():
    made = receipt(*varied().mutants, survivor("cold", survival="not-reached"), complete=False, pending=["later"])
    assert {name: mutant["status"] for name, mutant in stryker_mutants(made).items()} == {
        "guard": "Killed",
        "reroute": "Killed",
        "cap": "Survived",
        "cold": "NoCoverage",
        "moved": "CompileError",
        "control": "Ignored",
        "spin": "Timeout",
        "later": "Pending",
    }


def test_stryker_has_the_source_and_the_tests():
    report = json.loads(render(receipt(proof()), "stryker"))
    assert report["files"][FILE]["source"] == CART
    assert report["files"][FILE]["mutants"][0]["killedBy"] == [NEGATIVE]
    assert report["testFiles"]["tests/test_cart.py"]["tests"] == [{"id": NEGATIVE, "name": "test_negative"}]


def test_stryker_columns_are_utf16():
    made = receipt(proof(sites=(Site(FILE, 1, 7, 1, 8, "y"),)), sources={FILE: "'🙂' + x\n"})
    location = stryker_mutants(made)["guard"]["location"]
    assert location == {"start": {"line": 1, "column": 8}, "end": {"line": 1, "column": 9}}


def test_github_annotates_the_mutated_lines():
    inline = survivor("a:b,c%", sites=(Site(FILE, 6, 12, 6, 17, ""),), cause="100%\nsure")
    whole_lines = survivor("lines", sites=(Site(FILE, 2, 1, 4, 1, ""),))
    made = receipt(proof(), inline, whole_lines, stale(), prefix="pkg/", gates=[Gate("lint", "ruff", 2)])
    lines = render(made, "github").splitlines()
    assert [line.split("::")[1] for line in lines] == [
        "notice title=falsify",
        "error title=gate lint%3A exit 2",
        f"error file=pkg/{FILE},line=6,endLine=6,col=12,endColumn=16,title=a%3Ab%2Cc%25%3A survived",
        f"error file=pkg/{FILE},line=2,endLine=3,title=lines%3A survived",
        "error file=pkg/mutants/cart.toml,line=1,title=moved%3A stale",
        f"notice file=pkg/{FILE},line=2,endLine=3,title=guard%3A proved",
    ]
    assert "100%25%0Asure" in lines[2]


def test_github_appends_to_the_step_summary(tmp_path, monkeypatch, capsys):
    path = tmp_path / "summary.md"
    path.write_text("Earlier.")
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(path))
    annotations = render(varied(), "github")
    assert path.read_text() == "Earlier."
    show(varied(), "github")
    assert capsys.readouterr().out == annotations
    assert path.read_bytes().decode() == "Earlier.\n\n" + render(varied(), "markdown")
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(tmp_path))
    with pytest.raises(FalsifyError, match="GITHUB_STEP_SUMMARY"):
        show(varied(), "github")
