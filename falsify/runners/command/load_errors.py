"""Finding signs of broken code in what scripts print. Their languages find a missing name only as they run."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from falsify.model.run import Failure, LoadError, Run
from falsify.runners.base import Job
from falsify.runners.command.syntax import language_of
from falsify.runners.results.base import plain

_NEVER = r"(?!)"


class _Wording(NamedTuple):
    """A language's messages. Each pattern may have the groups `error`, for the error's type, and `name`."""

    unbound: str
    """In a failure, this shows a name that is not there, whatever the edit was."""
    unloaded: str
    """In a failure, this shows a module that did not load."""
    missing: str
    """Anywhere, this shows that `name` is missing. That is a break if the edit brought it in or took it away."""
    definition: str
    """How a file defines NAME."""
    loading: str = _NEVER
    """In a stack, its group is a file that was being loaded."""
    last_words: str = _NEVER
    """In the output, this ends what a process prints as it dies of an uncaught error."""
    untold: str = _NEVER
    """In a failure, this shows that a process died and that the runner has kept its error back."""


_WORDINGS = {
    "javascript": _Wording(
        unbound=r"(?P<error>ReferenceError)\b.*?(?:[\w$]+ is not defined|Cannot access '.+' before initialization)",
        unloaded=r"(?:\b(?P<error>\w*Error)\b.*?)?(?:Cannot find (?:module|package) '|does not provide an export named"
        r"|Failed to (?:load url|resolve import|parse source)|Transform failed with|Named export '.+' not found).*",
        missing=r"(?P<error>TypeError)\b.*?(?P<name>[\w$]+)\)? is not a (?:function|constructor)",
        definition=r"\bNAME\b",
        loading=r"([^\s(]+):\d+:\d+\)?\n[#\s]*(?:at )?(?:ModuleJob\.run|Module\._compile)\b",
        last_words=r"Node\.js v\d+\.\d+\.\d+\S*$",
        untold=r"cause: 'test failed',\s+exitCode: \d",  # the JUnit of `node --test`
    ),
    "perl": _Wording(
        unbound=r"Global symbol \S+ requires explicit package name",
        unloaded=r"Can't locate \S+ in @INC|Compilation failed in require|did not return a true value",
        missing=r"""(?:Undefined subroutine &(?:\w+::)*|Can't locate object method ")(?P<name>\w+).*""",
        definition=r"\bsub\s+NAME\b",
    ),
    "python": _Wording(  # the probe sees more, but only in the mutated files
        unbound=r"(?P<error>NameError): name '\w+' is not defined",
        unloaded=_NEVER,
        missing=r"(?P<error>AttributeError|\w*ImportError|ModuleNotFoundError): "
        r"(?:.* has no attribute|cannot import name|No module named) '(?:\w+\.)*(?P<name>\w+)'.*",
        definition=r"\b(?:def|class)\s+NAME\b|\bNAME\s*(?::.*)?=(?!=)",
    ),
    "shell": _Wording(
        unbound=_NEVER,
        unloaded=_NEVER,
        missing=r"(?P<name>[\w.-]+): (?:(?:command )?not found|unbound variable|parameter not set|No such file.*)",
        definition=r"\bNAME(?:\s*\(\)|=)|\bfunction\s+NAME\b",
    ),
}
_UNTOLD = "a test file ended outside any test, and JUnit does not say why (use TAP, or the built-in `node` runner)"
_REPORT_LINES = 30  # node prints the line, the error, ten frames and the error's fields
_LONGEST = 500  # of a line that is searched, which bounds the time that a flood of output can take


def load_errors(originals: Path, job: Job, run: Run) -> frozenset[LoadError]:
    """What a run shows of broken code in the mutated files. `originals` is the root of the unmutated project."""
    failures = [failure for result in run.results.values() for failure in result.failures]
    wanted = {test for test in job.expected if job.only is None or test in job.only}
    if run.ending == "crashed" or (run.ending == "finished" and failures and not wanted <= run.results.keys()):
        failures.append(Failure(message=run.output, detail=run.output))  # it holds the reason why tests are missing
    signs: set[LoadError] = set()
    for file, after in job.contents.items():
        before = (originals / file).read_bytes() if (originals / file).is_file() else b""
        if wording := _WORDINGS.get(language_of(file, after or before)):
            deaths = _deaths(wording, run.output) if failures else []
            signs.update(_in_failures(wording, file, [*failures, *deaths]))
            if not deaths and any(re.search(wording.untold, failure.detail) for failure in failures):
                signs.add(LoadError("import", file, "Error", _UNTOLD))
            said = "\n".join([*(failure.text for failure in failures), run.output]) if failures else ""
            signs.update(_missing_names(wording, file, before, after or b"", said))
    return frozenset(signs)


def _deaths(wording: _Wording, output: str) -> list[Failure]:
    """What the processes that died of an uncaught error printed. A runner may report only their exit status."""
    lines, ends = plain(output.encode(errors="replace")).splitlines(), re.compile(wording.last_words).search
    reports = (lines[max(0, end - _REPORT_LINES) : end] for end, line in enumerate(lines) if ends(line[:_LONGEST]))
    return [Failure(message=text, detail=text) for text in set(map("\n".join, reports))]


def _in_failures(wording: _Wording, file: str, failures: list[Failure]) -> Iterator[LoadError]:
    for failure in failures:
        yield from (LoadError("unbound", file, *_error(found)) for found in _search(wording.unbound, failure.text))
        yield from (LoadError("import", file, *_error(found)) for found in _search(wording.unloaded, failure.text))
        stack = "\n".join(line[:_LONGEST] for line in failure.detail.splitlines())
        if any(f"/{path}".endswith(f"/{file}") for path in re.findall(wording.loading, stack)):
            named = re.search(r"\b(\w*(?:Error|Exception)): (.*)", f"{failure.text}\n{stack}")
            yield LoadError("import", file, named[1] if named else "Error", named[2] if named else failure.headline)


def _missing_names(wording: _Wording, file: str, before: bytes, after: bytes, said: str) -> Iterator[LoadError]:
    for found in _search(wording.missing, said):
        name = found["name"]
        yield LoadError("uses", file, *_error(found), name)
        definition = re.compile(wording.definition.replace("NAME", re.escape(name)).encode())
        if definition.search(before) and not definition.search(after):
            yield LoadError("lacks", file, *_error(found), name)


def _search(pattern: str, text: str) -> Iterator[re.Match[str]]:
    search = re.compile(pattern).search
    return filter(None, (search(line[:_LONGEST]) for line in set(text.splitlines())))


def _error(found: re.Match[str]) -> tuple[str, str]:
    """The error's type and its message."""
    error = found.groupdict().get("error") or "Error"
    return error, found[0].removeprefix(f"{error}: ")
