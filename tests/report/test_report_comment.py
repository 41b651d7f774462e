"""The comment on a pull request, against a local stand-in for GitHub."""

from pathlib import Path

import pytest
from github_api import BOT, PERSON, TOKEN, GitHub
from sample_receipts import accounted, proof, receipt

from falsify.model.errors import FalsifyError
from falsify.report import comment


@pytest.fixture
def github(tmp_path, monkeypatch):
    with GitHub(tmp_path) as server:
        for name, value in (server.env | {"GITHUB_TOKEN": TOKEN}).items():
            monkeypatch.setenv(name, value)
        yield server


@pytest.mark.parametrize("user", [BOT, PERSON | {"login": "owner"}], ids=["workflow", "personal"])
def test_one_comment_is_kept_and_no_other_is_touched(github, user):
    github.user = user
    for _ in range(120):
        github.add("<!-- falsify:comment prove -->\n\nA copy, with my own notes.", PERSON)
    for made in (accounted(), accounted(), accounted(tests=[])):
        comment.update(made, "prove")
    assert github.writes == ["POST", "PATCH"]
    assert "**falsify: 1 finding**" in github.comments[120]["body"]
    assert "(https://github.example/owner/shop/actions/runs/12)" in github.comments[120]["body"]
    assert all("my own notes" in other["body"] for other in github.comments[:120])


def test_each_name_has_its_own_comment_and_stays_text(github):
    for name in ("prove", "prove --> <b>", "prove"):
        comment.update(accounted(), name)
    assert github.writes == ["POST", "POST"]
    assert "<b>" not in github.comments[1]["body"]


def test_a_long_table_is_cut_to_fit(github):
    comment.update(receipt(*(proof(f"m{n}") for n in range(1500))), "check")
    assert "left out" in github.comments[0]["body"]


def test_a_run_that_judged_nothing_starts_no_comment_but_replaces_an_old_one(github):
    for made in (receipt(), accounted(), receipt()):
        comment.update(made, "prove")
    assert github.writes == ["POST", "PATCH"]
    assert "nothing was judged" in github.comments[0]["body"]


def test_an_outdated_run_or_another_event_leaves_no_comment(github):
    github.head = "b" * 40
    assert "newer commit" in comment.update(accounted(), "prove")
    Path(github.env["GITHUB_EVENT_PATH"]).write_text("{}")
    assert "no pull request" in comment.update(accounted(), "prove")
    assert github.comments == []


@pytest.mark.parametrize(
    ("token", "cause"), [(TOKEN, "pull-requests: write"), ("wrong", "401"), ("", "GITHUB_TOKEN"), ("a\nb", "no usable")]
)
def test_a_refusal_names_its_cause_and_not_the_token(github, monkeypatch, token, cause):
    github.can_write = False
    monkeypatch.setenv("GITHUB_TOKEN", token)
    with pytest.raises(FalsifyError, match=cause) as raised:
        comment.update(accounted(), "prove")
    assert "Bearer" not in str(raised.value)
