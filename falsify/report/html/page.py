"""Filling in the page's templates.

jinja2 writes and escapes all the markup. Each result's details travel as a string, which the script puts into the page
when the result is chosen, so that thousands of them cost the browser little.
"""

import json
from base64 import b64encode
from collections import Counter
from hashlib import sha256
from importlib.resources import files
from typing import Any
from urllib.parse import quote

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from falsify.model.receipt import Receipt
from falsify.model.words import one_line, pieces, preformatted, printable
from falsify.report import explanation, layout, rows, summary
from falsify.report.html import source
from falsify.report.html.matrix import Matrix
from falsify.report.html.results import Result, results

_PACKAGE = "falsify.report.html"
_SCRIPTS = ("shared.js", "matrix.js", "filters.js", "navigation.js", "start.js")
_UNESCAPED = "!'()*"
_GLYPHS = {"finding": "✗", "open": "?", "proof": "✓", "accepted": "="}
_ESCAPED_IN_A_SCRIPT = {"</": "<\\/", "<!": "<\\u0021"}


def render(receipt: Receipt) -> str:
    templates = _templates(receipt)
    parts: Any = templates.get_template("parts.html").module
    found, grid = results(receipt), Matrix(receipt)
    listings = source.listings(receipt, found)
    in_source = {id(result) for file in listings for _, run in file.parts for line in run for result in line.results}
    tests = grid.tests()
    data = {
        "tests": tests,
        "suites": grid.suites,
        "results": [
            _for_the_script(receipt, result, grid) | {"details": parts.details(result, id(result) in in_source)}
            for result in found
        ],
    }
    script = "\n".join(map(_resource, _SCRIPTS))
    listed = [result for result in found if not result.listed_as]
    return templates.get_template("page.html").render(
        headline=summary.headline(receipt),
        caveats=summary.caveats(receipt),
        nothing_found=_nothing_found(receipt),
        failed_gates=[explanation.of_gate(gate) for gate in receipt.gates if gate.status != 0],
        findings=[result for result in listed if result.explanation.standing == "finding"],
        undecided=[result for result in listed if result.explanation.standing == "open"],
        suggested=explanation.suggested_tests(receipt),
        settled=[result for result in listed if result.explanation.standing in ("proof", "accepted")],
        verdicts=Counter((result.explanation.verdict, result.explanation.standing) for result in listed),
        files=listings,
        paths=sorted({result.file for result in found} - {""}),
        has_matrix=bool(tests and receipt.mutants),
        provenance=layout.provenance(receipt),
        data=_script_json(data),
        style=Markup(_resource("page.css")),
        script=Markup(script),
        script_hash=b64encode(sha256(script.encode()).digest()).decode(),
    )


def _templates(receipt: Receipt) -> Environment:
    templates = Environment(
        loader=PackageLoader(_PACKAGE, "."),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=lambda value: value if isinstance(value, Markup) else printable(str(value)),
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    templates.filters |= {"sentence": _sentence, "address": _address, "edit": rows.edit}
    templates.filters |= {"preformatted": preformatted, "diff_lines": source.diff_lines}
    templates.filters |= {"kind": lambda block: type(block).__name__}
    templates.globals |= {"receipt": receipt, "glyphs": _GLYPHS}
    return templates


def _nothing_found(receipt: Receipt) -> str:
    """What stands in for an empty list of findings."""
    if not summary.has_results(receipt):
        return "Nothing was judged, so this run shows nothing about the tests."
    return "There is no finding." if summary.is_complete(receipt) else "There is no finding in what was judged so far."


def _for_the_script(receipt: Receipt, result: Result, grid: Matrix) -> dict[str, object]:
    """What the filters and the matrix need to know of a result."""
    explained = result.explanation
    title, says = ("".join(part for part, _ in pieces(words)) for words in (result.title, result.summary))
    known: dict[str, object] = {
        "address": _address(result.id, result.kind),
        "listedAs": _address(result.listed_as or result.id, result.kind),
        "verdict": explained.verdict,
        "standing": explained.standing,
        "file": printable(result.file),
        "title": printable(f"{explained.verdict}: {title}"),
        "words": printable(" ".join([result.id, result.file, says, result.words])),
    }
    if not result.row:
        return known
    name = f"{result.file.rpartition('/')[2]}:{result.line}" if not result.row.spec else result.id
    column = {"name": one_line(name), "line": result.line, "glyph": _GLYPHS[explained.standing]}
    return known | column | grid.column(result.row)


def _sentence(words: str) -> Markup:
    """A sentence in which backtick spans become code."""
    code = Markup("<code>{}</code>")
    return Markup().join(
        code.format(printable(part)) if is_code else printable(part) for part, is_code in pieces(words)
    )


def _address(name: str, kind: str = "m") -> str:
    """The fragment that links to a result, escaped as JavaScript's `encodeURIComponent` would."""
    return f"#{kind}={quote(one_line(name), safe=_UNESCAPED)}"


def _script_json(data: object) -> Markup:
    """JSON in which nothing can end the `<script>` element that holds it."""
    text = json.dumps(data, separators=(",", ":"))
    for raw, escaped in _ESCAPED_IN_A_SCRIPT.items():
        text = text.replace(raw, escaped)
    return Markup(text)


def _resource(name: str) -> str:
    return files(_PACKAGE).joinpath(name).read_text(encoding="utf-8")
