"""The receipt itself, and JSON for any other document."""

from typing import Any

import msgspec

from falsify.model.receipt import Receipt, Row
from falsify.model.stored import CAUGHT
from falsify.model.words import HIDDEN
from falsify.report import rows

# Every row of `discover` has these. It has each other field only if that differs from its default.
_ALWAYS = (
    "id",
    "verdict",
    "survival",
    "cause",
    "fix",
    "excerpt",
    "failed",
    "diff",
    "command",
    "route",
    "runs",
    "cached",
)
_BLANK = Row(id="", verdict="stale")


def render(receipt: Receipt) -> str:
    if receipt.kind != "discover":
        return dumps(receipt)
    # There may be thousands of rows, so each is short and takes one line.
    baseline = next((row.baseline for row in receipt.mutants if row.baseline), None)
    document = dumps(msgspec.structs.asdict(receipt) | {"mutants": [], "baseline": baseline})
    lines = ",\n".join(f"    {dumps(_discovered(row), indent=-1).rstrip()}" for row in receipt.mutants)
    return document.replace('\n  "mutants": []', f'\n  "mutants": [\n{lines}\n  ]', 1) if lines else document


def _discovered(row: Row) -> dict[str, Any]:
    """A row with `caught` in place of `proved`, and with the further fields that `discover` promises."""
    file, line = rows.place(row)
    fields = msgspec.structs.asdict(row)
    return (
        {"file": file, "line": line, "guard": rows.is_guard(row), "edit": row.edits[0] if row.edits else None}
        | {name: value for name, value in fields.items() if name in _ALWAYS or value != getattr(_BLANK, name)}
        | {"verdict": CAUGHT if row.verdict == "proved" else row.verdict}
    )


def dumps(value: object, indent: int = 2) -> str:
    """JSON with a final newline, in which no control character is raw. An indent of -1 gives one line."""
    try:
        data = msgspec.json.encode(value)
    except UnicodeEncodeError:
        data = msgspec.json.encode(_without_surrogates(msgspec.to_builtins(value)))
    text = msgspec.json.format(data, indent=indent).decode()
    if not text.isascii() or "\x7f" in text:  # the encoder has escaped the other ASCII controls
        text = HIDDEN.sub(lambda found: f"\\u{ord(found[0]):04x}", text)
    return text + "\n"


def _without_surrogates(value: Any) -> Any:
    """A file name or a test's message may hold lone surrogates, which strict JSON readers refuse even as escapes."""
    if isinstance(value, str):
        return value.encode(errors="backslashreplace").decode()
    if isinstance(value, dict):
        return {_without_surrogates(key): _without_surrogates(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_without_surrogates(item) for item in value]
    return value
