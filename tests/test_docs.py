"""The docs' examples work as they are written."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from support import REPOSITORY, require

from falsify import load

PAGES = [REPOSITORY / "README.md", *sorted((REPOSITORY / "docs").glob("*.md"))]
BLOCK = re.compile(r"(?:`([\w./]+)`:\n\n)?```(\w+)\n(.*?)```", re.DOTALL)


def blocks(page, language):
    return [
        text for _, kind, text in BLOCK.findall((REPOSITORY / page).read_text(encoding="utf-8")) if kind == language
    ]


def shell(box, script):
    env = box.env | {"PATH": os.pathsep.join([str(Path(sys.executable).parent), box.env["PATH"]])}
    return subprocess.run(["sh", "-ec", script], cwd=box.root, env=env, capture_output=True, encoding="utf-8")


def copy_example(box):
    ignore = shutil.ignore_patterns("reports", ".falsify")
    return shutil.copytree(REPOSITORY / "examples/chat", box.root / "examples/chat", ignore=ignore)


def test_the_tutorial(box):
    commands, box.env["COLUMNS"] = 0, "80"
    for name, kind, text in BLOCK.findall((REPOSITORY / "docs/tutorial.md").read_text(encoding="utf-8")):
        if kind != "console":
            box.write({name: text.encode()})
            continue
        for command, _, shown in (step.partition("\n") for step in text.split("$ ")[1:]):
            done = shell(box, command)
            pattern = ".*".join(map(re.escape, shown.split("...\n")))
            assert re.fullmatch(pattern, done.stdout, re.DOTALL), done.stdout + done.stderr
            commands += 1
    assert commands == 8


def test_the_readme_shows_the_example_and_it_is_proved(box):
    example = copy_example(box)
    [spec] = blocks("README.md", "toml")
    assert spec.partition("\n")[2] in (example / "mutants/parsers.toml").read_text()
    assert box.run("-C", example, "check", "--format", "json").verdicts == dict.fromkeys(
        ["reopen-guard", "sage-route"], "proved"
    )


def test_the_readmes_first_command_shows_prove(box):
    command = (
        blocks("README.md", "sh")[0].rpartition("&& .venv/bin/")[2].replace("examples/", f"{REPOSITORY}/examples/")
    )
    done = shell(box, command)
    assert done.returncode == 0, done.stderr
    assert "1 of 2 new tests fail without the change" in done.stdout


def test_ci_runs_the_readmes_test_command():
    assert blocks("README.md", "sh")[1].strip() in (REPOSITORY / ".ci/run").read_text()


def test_the_api_example(box):
    copy_example(box)
    done = shell(box.write({"example.py": blocks("docs/api.md", "python")[0]}), "python example.py")
    assert (done.returncode, "reopen-guard proved" in done.stdout, "| ✅ |" in done.stdout) == (0, True, True)


def test_from_a_branch_to_its_pr_body(shop):
    shutil.rmtree(shop.root / "mutants")
    shop.write({"pyproject.toml": blocks("docs/pull-requests.md", "toml")[0], ".gitignore": "reports/\n"}).commit()
    shop.git("checkout", "-qb", "topic")
    shop.edit("src/shop/cart.py", "return 0", "return min(price, 0)")
    shop.commit()
    waive = blocks("docs/required-check.md", "sh")[0].replace("total-qty-eq-0", "*")
    body = shop.folder / "body"
    body.write_text("Allows refunds.\n")
    stand_in = f'gh() {{ if [ "$2" = view ]; then cat {body}; else cp "$4" {body}; fi; }}\n'
    prove, _, update = blocks("docs/pull-requests.md", "sh")[0].partition("\n")
    done = shell(shop, f"{stand_in}{waive}{prove} --gates\n{update}{update}")
    assert done.returncode == 0, done.stdout + done.stderr
    text = body.read_text(encoding="utf-8")
    assert text.startswith("Allows refunds.\n")
    assert text.count("falsify: no findings") == 1
    assert "It only saves time." in text
    assert "python -m pytest -q" in text


def test_the_workflows_pass_actionlint(tmp_path):
    require("actionlint")
    (documented := tmp_path / "ci.yml").write_text(blocks("docs/ci.md", "yaml")[0])
    files = [documented, REPOSITORY / "examples/shards.yml", *(REPOSITORY / ".github/workflows").glob("*.yml")]
    done = subprocess.run(["actionlint", *files], capture_output=True, text=True)
    assert done.stdout == ""
    assert done.returncode == 0


def test_the_shard_workflow_with_a_single_shard(shop):
    jobs = yaml.safe_load((REPOSITORY / "examples/shards.yml").read_text())["jobs"]
    judge, merge = (step["run"] for job in jobs.values() for step in job["steps"] if step.get("run", "")[:1] == "f")
    shop.env |= {"PART": "1", "PARTS": "1", "RUNNER_TEMP": str(shop.folder)}
    shell(shop, judge.replace("discover", "check").replace("--budget 1200", ""))
    done = shell(shop, f'cd "$RUNNER_TEMP" && {merge}')
    assert done.returncode == 0, done.stderr
    assert "falsify: 1 of 1 proved ·" in done.stdout


def test_the_pre_commit_hook_stops_a_stale_edit(shop):
    [entry] = re.findall(r"entry: (.*)", (REPOSITORY / ".pre-commit-hooks.yaml").read_text())
    assert shell(shop, entry).returncode == 0
    shop.edit("src/shop/cart.py", "qty < 0", "qty <= 0")
    assert shell(shop, entry).returncode == 1


def test_every_whole_spec_in_the_docs_loads(box):
    specs = [text for page in PAGES for text in blocks(page, "toml") if "[[mutant]]" in text and "file = " in text]
    assert len(specs) >= 4
    for text in specs:
        assert load(box.write({"mutants/spec.toml": text}).root)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]
