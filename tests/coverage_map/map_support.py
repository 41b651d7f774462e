"""Making the coverage map of a small real project, in a process with the project's environment."""

import pickle
import subprocess
import sys

_MEASURE = """
import logging, pickle, sys
from pathlib import Path
from falsify.engine.coverage import allow_cached_maps, coverage_of
from falsify.engine.pool import Engine
from falsify.model import Suite
from falsify.scratch.listing import Listing
from falsify.scratch.scratch_dir import ScratchDir
from falsify.spec.project import open_project

runner, args, paths, contents = pickle.load(sys.stdin.buffer)
logging.basicConfig(level=logging.DEBUG)
project = open_project(Path.cwd())
runner = project.config.runners.get(runner, runner)
with ScratchDir() as space, Engine(project, space, Listing(project.root, project.config), paths) as engine:
    allow_cached_maps(engine)
    coverage = coverage_of(engine.workers[0], Suite(args=args, runner=runner), paths, contents)
pickle.dump(coverage, sys.stdout.buffer)
"""


class Map:
    """A coverage map that is asked by pieces of source text, and names tests by the ends of their ids."""

    def __init__(self, box, runner, *paths, args=(), contents=None):
        request = pickle.dumps((runner, tuple(args), paths, contents))
        done = subprocess.run(
            [sys.executable, "-c", _MEASURE], input=request, cwd=box.root, env=box.env, capture_output=True
        )
        self.log = done.stderr.decode()
        assert done.returncode == 0, self.log
        self.coverage = pickle.loads(done.stdout)
        self.runs = self.log.count("with coverage probes")
        self._texts = {path: (contents or {}).get(path, b"").decode() or box.read(path) for path in paths}

    def place(self, code):
        [path] = [path for path, text in self._texts.items() if code in text]
        start = self._texts[path].index(code)
        return path, start, start + len(code)

    def line(self, code):
        path, start, _ = self.place(code)
        return path, [self._texts[path].count("\n", 0, start) + 1]

    def reaching(self, code):
        return names(self.coverage.tests_reaching_span(*self.place(code)))

    def ways(self, code):
        branch = self.coverage.branch_at(*self.place(code))
        return names(branch.true), names(branch.false)


def names(tests):
    return None if tests is None else " ".join(sorted(test.rpartition("::")[2] for test in tests))
