"""The commands that run unittest and Django's tests, under the reporter in `probe/unittests.py`."""

import posixpath
from collections.abc import Iterator, Sequence

from falsify.model.errors import FalsifyError
from falsify.model.inventory import Inventory
from falsify.runners.base import Job, WorkerContext
from falsify.runners.command.journals import JournalPlan
from falsify.runners.command.options import option_values, without_options
from falsify.runners.command.plans import Step
from falsify.runners.command.runner import CommandRunner
from falsify.runners.python_inventory import python_inventory
from falsify.runners.results.base import name_of
from falsify.runners.unittest.projects import MANAGE, SETTINGS, django_home, django_settings, own_pattern

_REPORTER = ("-m", "_falsify_probe.unittests")
_PATTERN_FLAGS = ("-p", "--pattern")


class UnittestRunner(CommandRunner):
    def inventory(self, job: Job) -> Inventory:
        return python_inventory(self._context, job, self.run)


class UnittestPlan(JournalPlan):
    """A suite has files, folders and ids as under pytest, and then the runner's own options."""

    runner = "unittest"
    is_probed = True

    def __init__(self, context: WorkerContext, job: Job) -> None:
        super().__init__(context, job)
        self.tools = (context.python,)
        end = next((place for place, arg in enumerate(self.args) if arg.startswith("-")), len(self.args))
        named, self._options = self.args[:end], self.args[end:]
        self._paths = list(dict.fromkeys(posixpath.normpath(arg.partition("::")[0]) for arg in named)) or ["."]
        self._nodes = [arg for arg in named if "::" in arg and arg.partition("::")[0] not in named]

    def steps(self) -> Iterator[Step]:
        patterns = [value for flag in _PATTERN_FLAGS for value in option_values(self._options, flag)]
        argv = [self.context.python, *_REPORTER, *without_options(self._options, _PATTERN_FLAGS)]
        pattern = patterns[-1] if patterns else own_pattern(self.context.tree.snapshot.project.root)
        return self.run_to_the_end(argv, ".", {}, paths=self._paths_to_load(), pattern=pattern, nodes=self._nodes)

    def _paths_to_load(self) -> Sequence[str]:
        """The files of the chosen tests, if each is a method that runs just once. Otherwise the whole suite.

        A doctest, or a class that several modules import, is loaded by another file than its own.
        """
        only = self.job.only or ()
        files = sorted({test.partition("::")[0] for test in only})
        are_methods = all(test.count("::") == 2 and name_of(test) == test for test in only)
        are_own = all(not file.startswith("../") and (self.root / file).is_file() for file in files)
        return files if files and are_methods and are_own else self._paths


class DjangoPlan(UnittestPlan):
    runner = "Django"

    def steps(self) -> Iterator[Step]:
        root = self.context.tree.snapshot.project.root
        has_settings = SETTINGS in self.env or option_values(self._options, "--settings")
        home = django_home(root, self._paths[0]) or ("." if has_settings else None)
        if home is None:
            raise FalsifyError(f"The runner `django` needs a {MANAGE} above the tests, or {SETTINGS} to be set.")
        program = MANAGE if (root / home / MANAGE).is_file() else "django"
        env = {} if has_settings or program == MANAGE else {SETTINGS: django_settings(root) or ""}
        labels = [self._label(path, home) for path in self._paths_to_load() if path not in (home, ".")]
        argv = [self.context.python, *_REPORTER, program, "test", *labels, *self._options, "--noinput", "--parallel=1"]
        return self.run_to_the_end(argv, home, env, nodes=self._nodes)

    def _label(self, path: str, home: str) -> str:
        """Django takes a folder by its path, and a file by its module's name. Any other word is a label already."""
        if path.endswith(".py"):
            is_inside = home == "." or path.startswith(f"{home}/")
            return (posixpath.relpath(path, home) if is_inside else path).removesuffix(".py").replace("/", ".")
        return posixpath.relpath(path, home) if (self.root / path).is_dir() else path
