"""The commands that run unittest and Django's `manage.py test`, under the reporter in `probe/unittests.py`."""

import posixpath
from collections.abc import Iterator

from falsify.model.errors import FalsifyError
from falsify.runners.base import Job, WorkerContext, seed_variables
from falsify.runners.command.journals import JournalPlan
from falsify.runners.command.plans import Step
from falsify.runners.unittest.framework import Django, Unittest


class UnittestPlan(JournalPlan):
    """A suite has files, folders and ids as under pytest, and then the runner's own options."""

    runner = "unittest"
    is_probed = True

    def __init__(self, context: WorkerContext, job: Job) -> None:
        super().__init__(context, job)
        self.tools = (context.python,)
        self.env |= seed_variables(job)

    def steps(self) -> Iterator[Step]:
        end = next((place for place, arg in enumerate(self.args) if arg.startswith("-")), len(self.args))
        named, options = self.args[:end], self.args[end:]
        paths = Unittest().paths_in(named)
        files = sorted({test.partition("::")[0] for test in self.only or ()})
        # A test's file may be another than the one that loads it, as a doctest's is.
        if files and all(map(Unittest().is_test_file, files)):
            paths = files
        nodes = [arg for arg in named if "::" in arg and arg.partition("::")[0] not in named]
        folder, arguments, files = self.command(paths, options)
        argv = [self.context.python, "-m", "_falsify_probe.unittests", *arguments]
        return self.run_to_the_end(argv, folder, {}, files=files, nodes=nodes)

    def command(self, paths: list[str], options: list[str]) -> tuple[str, list[str], list[str]]:
        """The folder to run in, the arguments, and the files for the reporter to load."""
        files = (self._files_in(path) if (self.root / path).is_dir() else [path] for path in paths or ["."])
        return ".", options, list(dict.fromkeys(file for group in files for file in group))

    def _files_in(self, folder: str) -> list[str]:
        tests = filter(Unittest().is_test_file, self.context.tree.snapshot.listing.files())
        inside = (posixpath.relpath(file, folder).split("/") for file in sorted(tests))
        # Folders that pytest passes over too. `mutants` may hold mutmut's copy of the tests.
        skipped = {"node_modules", "site-packages", "build", "dist", "mutants"}
        wanted = (parts for parts in inside if not any(part.startswith(".") or part in skipped for part in parts))
        return [posixpath.normpath(posixpath.join(folder, *parts)) for parts in wanted]


class DjangoPlan(UnittestPlan):
    runner = "manage.py test"

    def command(self, paths: list[str], options: list[str]) -> tuple[str, list[str], list[str]]:
        home = Django().home(self.root, paths[0] if paths else ".")
        if home is None:
            raise FalsifyError("The runner `django` needs a manage.py, in the project root or above the tests.")
        labels = [self._label(path, home) for path in paths if path != home]
        return home, ["manage.py", "test", *labels, *options, "--noinput", "--parallel=1"], []

    def _label(self, path: str, home: str) -> str:
        """Django takes a folder by its path, and a file by its module's name. Any other word is a label already."""
        if path.endswith(".py"):
            is_inside = home == "." or path.startswith(f"{home}/")
            return (posixpath.relpath(path, home) if is_inside else path).removesuffix(".py").replace("/", ".")
        return posixpath.relpath(path, home) if (self.root / path).is_dir() else path
