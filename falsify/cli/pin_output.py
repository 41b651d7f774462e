"""What `add` and `pin` print."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import msgspec

from falsify.commands.authoring.outcome import PinResult
from falsify.model.errors import Exit
from falsify.model.words import code, describe_edits, ends, shorten
from falsify.pinning.advice import add_command, command_for
from falsify.report import gfm, json, rows
from falsify.report.output import print_document
from falsify.report.terminal import Screen
from falsify.spec import rendering

_NOTHING = "Nothing to pin: every mutant has a claim. `falsify pin --update` renews those that no longer hold."
_ACTIONS = {"refused": "not pinned", "unpinned": "not pinned", "kept": "left as it was"}


def show(outcomes: Sequence[PinResult], format: str) -> None:
    from falsify.engine.secrets import hide_known  # `--help` has no need of the engine

    FORMATS[format]([replace(one, row=hide_known(one.row), notes=hide_known(one.notes)) for one in outcomes])


def _state(outcome: PinResult) -> str:
    row = outcome.row
    if row and row.verdict != "proved":
        return f"{row.verdict}, so {_ACTIONS.get(outcome.action, outcome.action)}"
    return "still holds" if row and outcome.action == "kept" else _ACTIONS.get(outcome.action, outcome.action)


def _edit(outcome: PinResult) -> str:
    return describe_edits(outcome.mutant.edits, outcome.row.sites if outcome.row else ())


def _written(outcome: PinResult) -> str:
    if outcome.action not in ("pinned", "updated", "accepted"):
        return ""
    mutant = outcome.mutant
    suite = list(mutant.suite.args) if mutant.suite_declared else None
    last = {"why": mutant.why} if outcome.action == "accepted" else {"expect": None}
    return rendering.lines({"suite": suite} | rendering.claim_keys(mutant.claim) | last)


def _advice(outcome: PinResult) -> list[str]:
    row, advice = outcome.row, []
    if row and row.verdict != "proved" and row.fix:
        advice.append(f"Fix: {row.fix}")
    advice += outcome.notes
    if not outcome.mutant.claim.is_pinned and outcome.status != Exit.INTERRUPTED and outcome.action != "not accepted":
        advice.append(f"To pin it: {command_for('pin', outcome.mutant.id)}")
        if row and row.verdict == "survived" and all(edit.kind != "patch" for edit in row.edits):
            advice.append(f"To accept it: {code(add_command(row.edits, Path(), Path(), accept=True))}")
    return advice


def _summary(outcomes: Sequence[PinResult]) -> str:
    counts = Counter(_ACTIONS.get(outcome.action, outcome.action) for outcome in outcomes)
    summary = "falsify: " + ", ".join(f"{count} {action}" for action, count in counts.items())
    if counts.keys() & {"pinned", "updated"}:
        summary += ". See that each failure is the one that you meant, then run `falsify check`."
    return summary if outcomes else _NOTHING


def _text(outcomes: Sequence[PinResult]) -> None:
    out = Screen()
    for outcome in outcomes:
        _section(out, outcome)
        out.gap()
    out.paragraph((_summary(outcomes), "bold"))
    out.print()


def _section(out: Screen, outcome: PinResult) -> None:
    mutant, row = outcome.mutant, outcome.row
    state = _state(outcome), "bold red" if outcome.status else "green"
    out.line((mutant.id, "bold"), ": ", state, (f" ({mutant.spec})", "dim"))
    out.paragraph(_edit(outcome), indent=2)
    out.verbatim(_written(outcome))
    if row and row.verdict != "proved":
        out.paragraph(row.cause, indent=2)
        out.verbatim(ends(row.excerpt))
    if row and row.counts and row.failures and outcome.action != "kept":
        out.line(f"  {row.counts}:")
        for failure in row.failures:
            out.line(f"    {rows.short_name(failure.test)}: {shorten(failure.message, 200)}".removesuffix(": "))
    for sentence in _advice(outcome):
        out.paragraph(sentence, indent=2)
    if row and row.verdict != "proved" and row.log:
        out.line((f"  Log: {row.log}", "dim"))


def _markdown(outcomes: Sequence[PinResult]) -> None:
    table = gfm.table(["mutant", "edit", "result", "details"], map(_cells, outcomes))
    print_document(gfm.sentence(_summary(outcomes)) + (f"\n\n{table}\n" if outcomes else "\n"))


def _cells(outcome: PinResult) -> list[str]:
    details = _advice(outcome)
    if row := outcome.row:
        details = [row.cause, *([code(rows.message(row))] if row.failures else []), *details]
    return [code(outcome.mutant.id), gfm.sentence(_edit(outcome)), _state(outcome), gfm.sentence(" ".join(details))]


def _json(outcomes: Sequence[PinResult]) -> None:
    mutants: list[dict[str, object]] = [
        {"verdict": None, "failed": []}
        | (msgspec.to_builtins(outcome.row) if outcome.row else {})
        | {key: getattr(outcome.mutant, key) for key in ("id", "spec", "edits", "claim")}
        | {"action": outcome.action, "notes": outcome.notes}
        for outcome in outcomes
    ]
    print_document(json.dumps({"mutants": mutants}))


FORMATS: dict[str, Callable[[Sequence[PinResult]], None]] = {"text": _text, "markdown": _markdown, "json": _json}
