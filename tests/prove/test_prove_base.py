"""Which commit `prove` takes as the base, at a desk and in each CI system."""

import json
import os
import shutil

import pytest

from falsify.changes.base import find_base
from falsify.changes.waivers import read_waivers
from falsify.model.errors import FalsifyError


@pytest.fixture
def commits(box, monkeypatch):
    """Three commits in a row. The first is `main`, and the last is the branch `work`, which is checked out."""
    for name in [name for name in os.environ if name.startswith(("GITHUB_", "CI_"))]:
        monkeypatch.delenv(name)
    first = box.write({"a": "1"}).commit()
    box.git("checkout", "-qb", "work")
    box.git("remote", "add", "origin", str(box.root))
    return first, box.commit("second"), box.commit("third")


def github_event(box, monkeypatch, **event):
    (box.folder / "event.json").write_text(json.dumps(event))
    monkeypatch.setenv("GITHUB_EVENT_PATH", str(box.folder / "event.json"))


def test_the_base_is_the_pull_requests_then_the_remotes_then_main(box, commits, monkeypatch):
    assert find_base(box.root, None).commit == commits[0]
    box.git("update-ref", "refs/remotes/origin/trunk", commits[0])
    box.git("update-ref", "refs/remotes/origin/next", commits[1])
    box.git("symbolic-ref", "refs/remotes/origin/HEAD", "refs/remotes/origin/trunk")
    assert find_base(box.root, None).revision == "origin/trunk"
    monkeypatch.setenv("GITHUB_BASE_REF", "next")
    assert find_base(box.root, None).commit == commits[1]
    monkeypatch.setenv("GITHUB_BASE_REF", "gone")
    with pytest.raises(FalsifyError, match="`gone`"):
        find_base(box.root, None)
    shutil.rmtree(box.root / ".git")
    with pytest.raises(FalsifyError, match="not in a git repository"):
        find_base(box.root, None)


def test_the_branchs_own_copy_on_the_remote_is_never_the_base(box, commits):
    box.git("update-ref", "refs/remotes/origin/work", commits[2])
    box.git("symbolic-ref", "refs/remotes/origin/HEAD", "refs/remotes/origin/work")
    assert find_base(box.root, None).commit == commits[0]


def test_a_branch_that_is_its_own_base_does_not_pass(box, commits):
    box.git("checkout", "-q", "main")
    done = box.run("prove")
    assert done.status == 2
    assert "HEAD~1" in done.err


def test_gitlab_names_a_commit_for_which_the_clone_has_no_ref(box, commits, monkeypatch):
    monkeypatch.setenv("CI_MERGE_REQUEST_TARGET_BRANCH_NAME", "develop")
    monkeypatch.setenv("CI_MERGE_REQUEST_DIFF_BASE_SHA", commits[0])
    assert find_base(box.root, None).commit == commits[0]
    monkeypatch.setenv("CI_MERGE_REQUEST_TARGET_BRANCH_SHA", commits[1])
    assert find_base(box.root, None).commit == commits[1]


def test_githubs_merge_queue_names_its_base_in_the_event(box, commits, monkeypatch):
    github_event(box, monkeypatch, merge_group={"base_ref": "refs/heads/develop", "base_sha": commits[1]})
    assert find_base(box.root, None).commit == commits[1]


def test_a_target_that_has_taken_the_branch_in_does_not_hide_the_change(box, commits, monkeypatch):
    box.git("update-ref", "refs/remotes/origin/main", commits[2])
    monkeypatch.setenv("GITHUB_BASE_REF", "main")
    github_event(box, monkeypatch, pull_request={"base": {"sha": commits[0]}})
    assert find_base(box.root, None).commit == commits[0]


def test_a_push_to_the_default_branch_is_judged_by_what_was_pushed(box, commits, monkeypatch):
    github_event(box, monkeypatch, before=commits[1], repository={"default_branch": "work"})
    monkeypatch.setenv("GITHUB_REF_NAME", "work")
    assert find_base(box.root, None).commit == commits[1]


def test_only_the_branchs_own_trailers_waive_and_only_with_a_reason(box, commits):
    base = box.commit("Old\n\nFalsify-Accept: * On the base.")
    box.commit('New\n\nFalsify-Accept: undo-* Déjà vu.\nFalsify-Accept: "adds up" A smoke test.\nFalsify-Accept: bare')
    waivers = read_waivers(box.root, base)

    def reasons(name):
        return [waiver.reason for waiver in waivers if waiver.covers([name])]

    assert reasons("undo-total") == ["Déjà vu."]
    assert reasons("adds up") == ["A smoke test."]
    assert reasons("bare") == []
