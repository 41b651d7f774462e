"""Whatever a user's text holds, it stays text."""

import json
import random
import re
from itertools import cycle

import pytest
from junitparser import JUnitXml
from sample_receipts import Page, filled_with

from falsify.model.words import code, one_line
from falsify.report import FORMATS, body, gfm, render

MARKS = [
    *"`|\\*_~[]()<>&#!-+=:$@ \n\t\r\0\x1b\x07\x7f\x85\u202e\u2028\ufffe\udc80é語🙂a1.%,\"'",
    *[
        "``",
        "```",
        "\n```\n",
        "\n~~~\n",
        "\n\n",
        "\\|",
        "\\`",
        "    ",
        "1. ",
        "\n# ",
        "\n> ",
        "\n---\n",
        "[^1]",
        "&lt;",
    ],
    *["<script>", "</details>", "<!--", "-->", "]]>", f"\n{body.END}\n", f"\n{body.START}\n", "[bold]", "\n::error::"],
    *["@octocat", "#123", "GH-4", ":smile:", "$x$", "https://example.com", "www.example.com", "a@example.com"],
]
KINDS = ("check", "prove", "discover")
LIVE = re.compile(r"@\w|#\d|GH-\d|:\w+:|\$|://|www\.")
RAW = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u202e\u2028\ufffe\ud800-\udfff]")


def texts(count):
    dice = random.Random(7)
    return [*MARKS, *("".join(dice.choices(MARKS, k=dice.randint(2, 7))) for _ in range(count))]


def squeezed(text):
    return "".join(text.split())


def test_the_helpers_keep_text_as_it_is():
    for text in texts(600):
        shown = squeezed(one_line(text.replace("\r\n", " ").replace("\n", " ").replace("\t", " ")))
        alone = Page(gfm.text(text))
        assert (squeezed(alone.text), alone.shape) == (shown, ["p", "/p"] if shown else []), text
        table = Page(gfm.table("abc", [[gfm.text(text), code(text), gfm.sentence(f"<{code(text)}>")]]))
        assert squeezed(table.rows[1][0]) == shown, text
        assert table.rows[1][1:] == [one_line(text), f"<{one_line(text)}>"], text
        assert not LIVE.search(table.prose), text


def test_a_block_holds_any_run_of_backticks():
    for length in (3, 4, 100, 255, 300, 1000):
        assert Page(gfm.block(f"{'`' * length}\n<b>")).shape == ["pre", "/pre"]


def test_the_markdown_keeps_its_shape():
    shapes = {kind: Page(render(filled_with("x", kind), "markdown")).shape for kind in KINDS}
    for text, kind in zip(texts(60), cycle(KINDS), strict=False):
        text = f"x{text}".rstrip(":")  # a fix that ends in a colon goes before its excerpt
        page = Page(render(filled_with(text, kind), "markdown"))
        assert page.shape == shapes[kind], text
        assert not LIVE.search(page.prose), text
        assert kind != "check" or page.rows[2][1] == one_line(text)


def test_the_page_keeps_its_shape():
    def tags(text, kind):
        outside_data = re.sub(r"(?s)(<script[^>]*>).*?</script>", r"\1", render(filled_with(text, kind), "html"))
        return [tag for tag in re.findall(r"</?([\w!]+)", outside_data) if tag != "span"]  # pygments chooses those

    for kind in KINDS:
        assert tags("</script><u x='\"><!--", kind) == tags("x", kind)


@pytest.mark.parametrize("format", FORMATS)
def test_no_control_character_is_raw(format):
    for kind in KINDS:
        assert not RAW.search(render(filled_with("".join(MARKS), kind), format))


def test_machine_formats_still_parse():
    for text in texts(10):
        made = filled_with(text)
        cases = [case for suite in JUnitXml.fromstring(render(made, "junit").encode()) for case in suite]
        assert (len(cases), cases[0].name) == (5, one_line(text))
        assert json.loads(render(made, "json"))["mutants"][0]["id"] == text.replace("\udc80", "\\udc80")
        assert sum(len(file["mutants"]) for file in json.loads(render(made, "stryker"))["files"].values()) == 3
        commands = render(made, "github").splitlines()
        assert len(commands) == 5
        assert all(re.match(r"::(error|warning|notice) (\w+=[^:,]*,?)+::", line) for line in commands), text


def test_a_body_is_updated_once_whatever_its_section_holds():
    for text in [*texts(10)[-35:], "`" * 300 + f"\n{body.END}"]:
        once = body.splice("Before.\n", filled_with(text)) + "After.\n"
        assert body.splice(once, filled_with(text)) == once, text
