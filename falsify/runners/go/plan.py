"""The commands that run a Go suite: `go test` in each module, and again for the tests that a panic cut off."""

import os
import posixpath
import re
from collections import defaultdict
from collections.abc import Generator, Iterable, Iterator
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from falsify.model.errors import FalsifyError
from falsify.model.inventory import Inventory, Omission
from falsify.model.run import Failure
from falsify.runners.base import Job, WorkerContext
from falsify.runners.command.plans import Plan, Step
from falsify.runners.command.statements import statement_at
from falsify.runners.go.ids import GoIds
from falsify.runners.go.inventory import constraint_of, go_inventory
from falsify.runners.go.modules import MANIFEST, folder_of_package, is_package, module_of
from falsify.runners.go.programs import Programs
from falsify.runners.go.reader import GoReader
from falsify.runners.results.base import Capture

_LONGEST_PATTERN = 100_000  # Linux takes no argument of over 128 kB


class GoPlan(Plan):
    tools = ("go",)
    builds_test_programs = True
    compiles = (".go",)

    def __init__(self, programs: Programs, context: WorkerContext, job: Job) -> None:
        super().__init__(context, job)
        self._programs = programs
        self._linked_root = self.root
        self._options = [arg for arg in self.args if not is_package(arg)]
        self._built: list[Path] = []
        self._reused: list[Path] = []

    def steps(self) -> Iterator[Step]:
        with self._programs.slot_for(self.job.contents) as slot:
            self.link, self._linked_root = slot.mirror, slot.root
            if self.job.only is None:
                commands = [(home, packages, list[str]()) for home, packages in self._modules().items()]
            else:
                chosen = _by_folder(map(GoIds().function_of, self.job.only))
                commands = [(self._home(folder), [folder], names) for folder, names in chosen.items()]
            for command in commands:
                for step in self.restarting(partial(self._commands, *command, [])):
                    yield step
                    if self.has_seen_enough(step):
                        return

    def inventory(self) -> Inventory:
        return go_inventory(self, list(self._modules()), self._options)

    def conditions(self, path: str, source: bytes) -> list[Omission]:
        constraint = constraint_of(path, source) if path.endswith(".go") else None
        return [constraint] if constraint and (constraint.switch or "_" in posixpath.basename(path)) else []

    def read(self, opened: frozenset[str] | None) -> frozenset[str] | None:
        """A program that was not built again stands for the files that it was built from."""
        if opened is None:
            return None
        self._programs.inputs |= dict.fromkeys(self._built, opened)
        return opened.union(*(self._programs.inputs.get(program, ()) for program in self._reused))

    def outside_inputs(self) -> set[str]:
        """`go env -w` writes its settings to a file."""
        folders = (self.env.get("XDG_CONFIG_HOME") or "~/.config", "~/Library/Application Support")
        settings = {self.env.get("GOENV") or os.path.expanduser(f"{folder}/go/env") for folder in folders}
        return super().outside_inputs() | settings

    def _modules(self) -> dict[str, list[str]]:
        """The suite's packages by their module. With none named, the root's module, or else each in the project."""
        named = defaultdict(list)
        for package in filter(is_package, self.args):
            named[self._home(folder_of_package(package))].append(posixpath.normpath(package))
        if named:
            return named
        files = self.context.tree.snapshot.listing.files()
        homes = [posixpath.dirname(file) or "." for file in files if posixpath.basename(file) == MANIFEST]
        homes = [home for home in homes if "testdata" not in home] if homes and "." not in homes else [self._home(".")]
        return {home: [f"{home}/..."] for home in homes}

    def _home(self, folder: str) -> str:
        if (home := module_of(self.root, folder)) is None:
            raise FalsifyError(f"There is no go.mod in `{folder}` or above it. Name a module's packages in `suite`.")
        return home

    def _commands(
        self, home: str, packages: list[str], names: list[str], cut_off: list[str], done: list[str]
    ) -> Iterator[Step]:
        """First these tests, or with no `names` all. After that, the rest of each package that was `cut_off`."""
        if not (done or cut_off):
            cut_off += (yield from self._test(home, packages, names, done, is_serial=False)).cut_off()
            return
        for folder in list(cut_off):
            cut_off.remove(folder)
            known = _by_folder(self.job.expected).get(folder) or (yield from self._list(home, folder))
            wanted = [name for name in known if not names or name.partition("/")[0] in names]
            if left := _left(wanted, _by_folder(done).get(folder, [])):
                # One test at a time, so that it is clear which of them ends the program.
                cut_off += (yield from self._test(home, [folder], left, done, is_serial=True)).cut_off()

    def _list(self, home: str, folder: str) -> Generator[Step, None, list[str]]:
        capture = Capture()
        yield Step(["go", "test", _relative(folder, home), "-vet=off", "-list=.", *self._options], capture, home)
        return re.findall(r"(?m)^(?:Test|Example|Fuzz)\w*$", capture.output.decode(errors="replace"))

    def _test(
        self, home: str, packages: list[str], names: list[str], done: list[str], is_serial: bool
    ) -> Generator[Step, None, GoReader]:
        """Run one command. Chosen tests go straight to their program, if this worker has just built it."""
        manifest = (self.root / home / MANIFEST).read_text("utf-8-sig", errors="replace")
        module = "".join(re.findall(r'(?m)^\s*module\s+\(?\s*"?([^\s"]+)', manifest)[:1])
        reader = GoReader(module, home, done, is_serial, self.job.keep_going)
        flags = ["-count=1", f"-failfast={self.stops_at_failure}"]
        flags += [f"-run={_pattern(names)}"] if names else []
        flags += ["-parallel=1"] if is_serial else []
        folder = self._only_folder(packages)
        program = self._programs.path_for(folder, self.job.contents) if folder else None
        made_from = (self.job.contents, self.job.suite.env, self.link)
        is_built = program and self._programs.made_from.get(program) == made_from
        if program and folder and names and is_built and (converter := (yield from self._converter(home))):
            self._reused.append(program)
            package = posixpath.normpath(posixpath.join(module, posixpath.relpath(folder, home)))
            flags = [f"-test.{flag[1:]}" for flag in ("-v=test2json", "-paniconexit0", "-timeout=10m", *flags)]
            yield from self._record([converter, "-t", "-p", package, str(program), *flags], reader, folder)
            return reader
        with self._programs.carried_over(program, self.link):
            yield from self._record(self._go_test(home, packages, flags, program), reader, home)
        if program:
            self._built.append(program)
            # Options may be for the compiler or for the program, and only `go test` can sort them.
            is_plain = not self._options and not self.env.get("GOFLAGS") and reader.has_framing
            self._programs.made_from[program] = made_from if is_plain else None
        return reader

    def _go_test(self, home: str, packages: list[str], flags: list[str], program: Path | None) -> list[str]:
        # vet's findings are not those of a test, and it takes as long as a compilation.
        first = ["-vet=off", *([f"-o={program}"] if program else [])]
        first += ["-ldflags=-s -w"] if program and "-ldflags" not in self.env.get("GOFLAGS", "") else []
        if re.search(r"-shuffle[= ]on", " ".join([*self._options, self.env.get("GOFLAGS", "")])):
            flags = [*flags, f"-shuffle={1 + self.job.seed}"]
        # What follows `-args` is for the test program.
        end = self._options.index("-args") if "-args" in self._options else len(self._options)
        paths = [_relative(package, home) for package in packages]
        return ["go", "test", *paths, *first, *self._options[:end], "-json", *flags, *self._options[end:]]

    def _only_folder(self, packages: list[str]) -> str | None:
        """The folder of the one package that these stand for, if there is just one."""
        folder = folder_of_package(packages[0])
        files = (self.root / folder).rglob("*.go") if packages[0].endswith("...") else ()
        return None if packages[1:] or any(file.parent != self.root / folder for file in files) else folder

    def _converter(self, home: str) -> Generator[Step, None, str]:
        """The tool with which `go test -json` turns a test program's output into JSON."""
        if self._programs.converter is None:
            capture = Capture()
            yield Step(["go", "tool", "-n", "test2json"], capture, home)
            path = os.fsdecode(bytes(capture.output)).strip()
            self._programs.converter = path if os.path.isfile(path) else ""
        return self._programs.converter

    def _record(self, argv: list[str], reader: GoReader, folder: str) -> Iterator[Step]:
        """Go takes the path of its folder from PWD, which leads through the link."""
        step = Step(argv, reader, folder, {"PWD": os.path.normpath(self._linked_root / folder)}, resumable=True)
        yield step
        report = step.report
        for place, (test, result) in enumerate(report.tests if self.job.statements else ()):
            failures = tuple(replace(one, statement=_statements(self.root, test, one)) for one in result.failures)
            report.tests[place] = test, replace(result, failures=failures)


def _left(wanted: list[str], done: list[str]) -> list[str]:
    """Of a function that has begun, the subtests with no result. Of one that has not, its name."""
    ended, begun = set(done), {name.partition("/")[0] for name in done}
    left: dict[str, None] = {}
    for name in wanted:
        parts = name.split("/")
        if parts[0] not in begun:
            left[parts[0]] = None
        elif parts[1:] and ended.isdisjoint("/".join(parts[: end + 1]) for end in range(len(parts))):
            left[name] = None
    return [name for name in left if "/" not in name] if len(_pattern(left)) > _LONGEST_PATTERN else list(left)


def _by_folder(tests: Iterable[str]) -> dict[str, list[str]]:
    names = defaultdict(list)
    for test in dict.fromkeys(tests):
        folder, _, name = test.partition("::")
        names[folder].append(name)
    return dict(sorted(names.items()))


def _relative(package: str, home: str) -> str:
    return "./" + posixpath.relpath(package, home)


def _pattern(names: Iterable[str]) -> str:
    """`-run` takes one expression for each level of subtests."""
    quoted = (re.sub(r"[\\.+*?()|\[\]{}^$]", r"\\\g<0>", name) for name in names)
    return "|".join(f"^{name.replace('/', '$/^')}$" for name in quoted)


def _statements(root: Path, test: str, failure: Failure) -> str:
    """The statements of the test's own function that reported a failure or panicked, each with the `if` above it."""
    folder, _, function = GoIds().function_of(test).partition("::")
    found = []
    for name, number in dict.fromkeys(re.findall(r"([\w.-]+_test\.go):(\d+)", failure.detail)):
        path = root / folder / name
        lines = path.read_text("utf-8", errors="replace").split("\n")[: int(number)] if path.is_file() else []
        header = next((line for line in reversed(lines) if line.startswith("func ")), "")
        if header.startswith(f"func {function}("):
            found += [line for line in lines[-2:] if re.match(r"\s*(} else )?if\b", line)]
            found.append(statement_at(path, int(number), "go"))
    return "\n".join(found)
