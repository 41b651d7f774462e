"""Picking, from a failure's message or a run's output, the one line that tells a reader what went wrong."""

import re

_ONLY_A_PLACE = re.compile(r"(?:[A-Z][\w ]*:\s+|at )?\S+\.\w+(?::\d+)+:?")
_LABELLED_VALUE = re.compile(r"[A-Za-z][\w ]{0,15}:(?:\s|$)")
_ERROR = re.compile(r"(?:E\s+)?((?:[\w.]*(?:Error|Exception)(?: \[\w+\])?|panic|(?:\S+: )?(?:fatal )?error\S*): .*)")
_TRACEBACK = re.compile(r"^(?:Traceback\b|E {3})", re.MULTILINE)
_MOST_LINES = 6


def useful_line(message: str) -> str:
    """A failure's message on one line.

    Many runners open with a heading, such as `Not equal:`, and give the values below it, so those lines are joined on.
    A message that holds a traceback, as that of a failed import does, gives the error at its end.
    """
    if _TRACEBACK.search(message):
        return error_line(message)
    lines = [" ".join(line.split()) for line in message.splitlines() if line.strip()]
    if len(lines) < 2:
        return message.strip()
    first, *rest = [line for line in lines if not _ONLY_A_PLACE.fullmatch(line)] or lines
    if first.startswith("assert "):  # pytest has put the values into this line
        return first
    taken, values = [first], 0
    for line in rest[: _MOST_LINES - 1]:
        is_value = bool(_LABELLED_VALUE.match(line))
        if not (taken[-1].endswith(":") or (is_value and values < 2)):
            break
        taken.append(line)
        values += is_value
    return " ".join(taken)


def error_line(output: str) -> str:
    """The last line of a run's output that states an error, or its last line if none does."""
    lines = [line.strip() for line in output.splitlines() if line.strip()]
    errors = [found[1] for line in lines if (found := _ERROR.fullmatch(line))]
    return (errors or lines or [""])[-1]
