"""`nox` runs lint, types and tests. The other sessions are asked for with `-s`."""

import os
import tempfile
from pathlib import Path

import nox

PROJECT = nox.project.load_toml("pyproject.toml")
TEST_TOOLS = nox.project.dependency_groups(PROJECT, "test")
# The tests that run pytest on real projects, where the version of Python or of pytest could matter.
ENGINE_TESTS = ["tests/check", "tests/isolation", "tests/speed", "tests/edits"]

nox.options.sessions = ["lint", "types", "tests"]
nox.options.default_venv_backend = "venv"


def run_tests(session: nox.Session, *default: str) -> None:
    # One worker more than there are cores, since many tests wait for a time limit.
    session.run("pytest", "-q", "-n", str((os.cpu_count() or 1) + 1), *(session.posargs or default))


@nox.session
def lint(session: nox.Session) -> None:
    """Run ruff on all the code, and check the layers of the source."""
    session.install("ruff", "import-linter>=2.6")
    session.run("ruff", "check", ".")
    session.run("ruff", "format", "--check", ".")
    session.run("lint-imports", "--no-cache")


@nox.session
def types(session: nox.Session) -> None:
    """Run strict mypy on the source."""
    session.install(".", "mypy", "types-psutil", "types-pygments")
    session.run("mypy")


@nox.session
def tests(session: nox.Session) -> None:
    """Run the tests against an installed copy."""
    session.install(".", *TEST_TOOLS)
    run_tests(session)


@nox.session
def falsify(session: nox.Session) -> None:
    """Prove falsify's own guards, and write the table to reports/."""
    session.install(".", *TEST_TOOLS)
    session.run("falsify", "check", *session.posargs, env={"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"})


@nox.session(python=["3.10", "3.11", "3.12", "3.13"])
def pythons(session: nox.Session) -> None:
    """Run the engine's tests on each supported Python."""
    session.install(".", *TEST_TOOLS)
    run_tests(session, *ENGINE_TESTS)


@nox.session(python="3.10")
def lowest(session: nox.Session) -> None:
    """Run the tests with the lowest version of each dependency, which includes pytest 8."""
    floors = [requirement.partition(",")[0].replace(">=", "==") for requirement in PROJECT["project"]["dependencies"]]
    session.install(".", *floors, *TEST_TOOLS)
    run_tests(session)


@nox.session
def firefox(session: nox.Session) -> None:
    """Run the page's tests in the Firefox that FALSIFY_FIREFOX names."""
    session.install(".", *TEST_TOOLS, "playwright==1.60.*")  # 1.66 sends a command that Firefox 153 lacks
    browser = os.environ.get("FALSIFY_FIREFOX", "firefox-esr")
    session.run("pytest", "-q", "tests/report/test_report_html.py", env={"FALSIFY_FIREFOX": browser})


@nox.session
def bench(session: nox.Session) -> None:
    """Measure the figures in docs/performance.md. It downloads packages, and wants a quiet machine."""
    session.install(".")
    work = Path(tempfile.gettempdir(), "bench-of-falsify")  # in here, pytest would give the subjects our configuration
    work.mkdir(exist_ok=True)
    for script in session.posargs or ("speed", "changes", "ecosystems", "versus_mutmut"):
        session.run("python", f"bench/{script}.py", str(work / script))


@nox.session
def picture(session: nox.Session) -> None:
    """Draw the README's picture of the terminal again."""
    session.install(".")
    session.run("python", "docs/picture.py")
