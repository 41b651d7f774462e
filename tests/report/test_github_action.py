"""The action's own scripts, run as GitHub's runner would run them for a pull request."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from github_api import TOKEN, GitHub
from support import CART, REPOSITORY, require

ACTION = yaml.safe_load((REPOSITORY / "action.yml").read_text(encoding="utf-8"))


class Job:
    """A checkout of the merge commit alone, as actions/checkout makes it."""

    def __init__(self, box, github):
        self.work, self.temp = box.folder / "work", box.folder / "runner temp"
        box.git("update-ref", "refs/pull/1/merge", "HEAD")
        box.git("init", "-q", self.work)
        git = ("-C", self.work)
        box.git(*git, "remote", "add", "origin", box.root.as_uri())
        box.git(*git, "fetch", "-q", "--depth=1", "origin", "+refs/pull/1/merge:refs/remotes/pull/1/merge")
        box.git(*git, "checkout", "-q", "refs/remotes/pull/1/merge")
        # The first step keeps a falsify that is installed already, which spares each test a download.
        installed = self.temp / "falsify-env/bin/falsify"
        installed.parent.mkdir(parents=True)
        installed.write_text(f'#!/bin/sh\nexec "{sys.executable}" -m falsify "$@"\n')
        installed.chmod(0o755)
        self.site, self.box, self.github = box.site, box, github
        self.env = {name: value for name, value in box.env.items() if name != "VIRTUAL_ENV"}
        self.env |= {"RUNNER_TEMP": str(self.temp), "GITHUB_ACTION_PATH": str(REPOSITORY), "GITHUB_ACTIONS": "true"}
        self.env |= {"GITHUB_BASE_REF": "main", "GITHUB_EVENT_NAME": "pull_request", "CI": "true"}
        self.env |= {name: str(self.temp / name) for name in ("GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY")} | github.env

    def run(self, steps="", **given):
        """The results of the scripts whose names start with `steps`, as one. Its status is that of the worst."""
        values = {"github.token": TOKEN, "github.base_ref": "main", "!cancelled()": "true"}

        def filled(text):
            """An expression is a name, or names joined by one operator. One that is not in `values` is empty."""

            def value(found):
                parts = [values.get(name, "") for name in re.split(r" (?:&&|\|\|) ", found[1])]
                return (all(parts) and parts[-1] if "&&" in found[1] else next(filter(None, parts), "")) or ""

            return re.sub(r"\$\{\{ (.*?) \}\}", value, text)

        for name, about in ACTION["inputs"].items():
            values[f"inputs.{name}"] = given.get(name, filled(about["default"]))
        whole = subprocess.CompletedProcess([], 0, "", "")
        for step in (step for step in ACTION["runs"]["steps"] if "run" in step and step["name"].startswith(steps)):
            assert "${{" not in step["run"]
            values |= {f"steps.run.outputs.{name}": value for name, value in self.outputs.items()}
            if not (filled(step["if"]) if "if" in step else whole.returncode == 0):
                continue
            done = subprocess.run(
                ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]],
                cwd=self.work / filled(step.get("working-directory", ".")),
                env=self.env | {name: filled(value) for name, value in step.get("env", {}).items()},
                capture_output=True,
                encoding="utf-8",
            )
            whole.returncode = max(whole.returncode, done.returncode)
            whole.stdout += done.stdout
            whole.stderr += done.stderr
        return whole

    @property
    def outputs(self):
        output = self.temp / "GITHUB_OUTPUT"
        return dict(line.split("=", 1) for line in output.read_text().splitlines()) if output.exists() else {}


@pytest.fixture
def job(shop):
    """The pull request adds a guard with no test, and its tests need a package of the job's Python."""
    shutil.rmtree(shop.root / "mutants")
    shop.write({"src/shop/cart.py": CART.replace("    if qty > 99:\n        qty = 99\n", ""), "reports/old.json": "{}"})
    shop.write({"conftest.py": "import os, installed_by_the_job\nassert 'GITHUB_TOKEN' not in os.environ\n"}).commit()
    shop.git("checkout", "-qb", "fork")
    shop.write({"src/shop/cart.py": CART}).commit()
    shop.git("checkout", "-q", "--detach", "main")
    shop.git("merge", "-q", "--no-ff", "--no-edit", "fork")
    shop.git("branch", "-qD", "fork")
    with GitHub(shop.folder, base=(shop.root / ".git/refs/heads/main").read_text().strip()) as github:
        made = Job(shop, github)
        (made.site / "installed_by_the_job.py").touch()
        yield made


def test_with_no_input_it_comments_annotates_summarises_and_keeps_the_reports(job):
    done = job.run()
    assert done.returncode == 1, done.stderr
    assert "\n::error file=src/shop/cart.py,line=4," in done.stdout
    folder = Path(job.outputs["folder"])
    table = (folder / "falsify.md").read_text(encoding="utf-8")
    assert table in (job.temp / "GITHUB_STEP_SUMMARY").read_text(encoding="utf-8")
    assert [table in comment["body"] for comment in job.github.comments] == [True]
    assert job.outputs["artifact"] == "falsify-prove"
    assert json.loads((folder / "falsify.json").read_bytes())["kind"] == "prove"
    assert "unpinned" in (folder / "falsify.html").read_text(encoding="utf-8")

    job.github.can_write, job.github.comments = False, []  # as on a pull request from a fork
    done = job.run("Keep the comment")
    assert done.returncode == 0
    assert "see the job's summary" in done.stdout
    assert job.run("Keep the comment", token="").stdout == ""


def test_the_base_is_fetched_into_a_whole_clone_that_lacks_it(job):
    job.box.git("-C", job.work, "fetch", "-q", "--unshallow", "origin", "refs/pull/1/merge")
    assert not (job.work / ".git/refs/remotes/origin/main").exists()
    assert job.run("Fetch").stdout == ""
    assert (job.work / ".git/refs/remotes/origin/main").exists()
    job.box.git("-C", job.work, "remote", "remove", "origin")
    assert "::warning" in job.run("Fetch").stdout


def test_inputs_stay_text_and_a_failed_start_uploads_nothing(job):
    revision = "no such; $(touch made) `touch made` *"
    done = job.run(args=f"--advisory\n\n{revision}\n")
    assert done.returncode == 2
    assert revision in done.stderr
    assert job.outputs == {}
    assert job.run(command="prove; touch made").returncode == 2
    assert not (job.work / "made").exists()


def test_it_passes_actionlint(box):
    """actionlint reads an action's inputs and outputs where it is used, and its steps only in a workflow."""
    require("actionlint")
    uses = [{"uses": "./", "id": "it", "with": {"args": "--advisory"}}, {"run": "echo ${{ steps.it.outputs.folder }}"}]
    jobs = {"uses": uses, "steps": ACTION["runs"]["steps"]}
    workflow = {
        "on": {"workflow_call": {"inputs": {name: {"type": "string"} for name in ACTION["inputs"]}}},
        "jobs": {name: {"runs-on": "ubuntu-latest", "steps": steps} for name, steps in jobs.items()},
    }
    files = {"action.yml": yaml.safe_dump(ACTION), ".github/workflows/it.yml": yaml.safe_dump(workflow)}
    box.write(files).git("init", "-q")
    done = subprocess.run(["actionlint"], cwd=box.root, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "")
