"""Saying what a suite needs, where it cannot run well enough to judge anything."""

import re

from falsify.model.inventory import Omission
from falsify.model.run import Run
from falsify.model.words import code, shorten
from falsify.proof.baseline import missing_dependency

UNTESTED = "It belongs to no tested package."
_NO_SETTINGS = re.compile(r"DJANGO_SETTINGS_MODULE|Apps aren't loaded yet|AppRegistryNotReady")
_GIVE_SETTINGS = (
    "The tests need Django's settings. Install pytest-django and set `DJANGO_SETTINGS_MODULE` under "
    "`[tool.pytest.ini_options]` in `pyproject.toml`, or export it before running falsify."
)
_MAKE_IT_RUN = "Make the tests pass when their runner is started in the project root with no arguments."


def why_unusable(baseline: Run) -> str | None:
    """The cause and the next step, if this run with no mutant did not finish or had no passing test."""
    if baseline.ending == "finished" and baseline.counts.passed:
        is_unexplained = baseline.exit_failed and not (baseline.failed or baseline.broken_modules)
        return (
            f"With nothing broken, every test passes and the runner still reports a failure. {_MAKE_IT_RUN}"
            if is_unexplained
            else None
        )
    said = _errors(baseline)
    if baseline.ending != "finished":
        cause = f"With nothing broken, {baseline.trouble.partition(chr(10))[0]}."
    elif said:
        cause = "With nothing broken, no test passes."
    else:
        return f"With nothing broken, no test runs ({baseline.counts}). Add a test that the runner finds by itself."
    lines = said.strip().split("\n")
    last = (lines[:2] if baseline.ending == "unbuilt" else lines)[-1].removeprefix("E ").strip()
    return " ".join(
        filter(None, [cause, last and f"The error is {code(shorten(last, 300))}.", need_of(baseline) or _MAKE_IT_RUN])
    )


def has_no_tests(baseline: Run) -> bool:
    return baseline.ending == "finished" and not (baseline.counts.passed or baseline.failed or baseline.broken_modules)


def not_built(omission: Omission) -> str:
    """Why some code is not built here, and how to bring it in if that is known."""
    flags = " ".join(f"--suite={arg}" for arg in omission.enable)
    return f"It is not built here: {code(omission.reason)}." + (f" To judge it, add {code(flags)}." if flags else "")


def need_of(baseline: Run) -> str | None:
    """What the tests that are red with no mutant seem to lack, and where to put it."""
    said = _errors(baseline)
    if _NO_SETTINGS.search(said):
        return _GIVE_SETTINGS
    return missing_dependency(Run(problem=said, interpreter=baseline.interpreter))


def _errors(baseline: Run) -> str:
    failures = (failure.text for test in baseline.failed for failure in baseline.results[test].failures)
    return "\n".join(filter(None, [baseline.problem, *baseline.broken_modules.values(), *failures]))
