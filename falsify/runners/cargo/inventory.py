"""The inventory of a cargo suite, from its targets, the files that rustc read for each, and the `cfg` options."""

import os
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec.structs import replace

from falsify import languages
from falsify.model.inventory import Inventory, Lines, Omission
from falsify.runners.cargo import cfg
from falsify.runners.cargo.metadata import Package, Workspace
from falsify.runners.cargo.target import MANIFEST, settings_files
from falsify.runners.command.omissions import conditional_parts
from falsify.runners.command.options import option_values
from falsify.runners.command.plans import Plan, Recipe
from falsify.runners.framework import folders_of
from falsify.runners.inventory import ProjectFiles, dependencies_in, is_inside, path_in_project

_MODULE = re.compile(r"\bmod\s+(?:r#)?(\w+)\s*;")
_PATH_ATTRIBUTE = re.compile(r'#\[path\s*=\s*"([^"]+)"\]')
_ONLY_FOR_TESTS = re.compile(rb"(?m)^(?:\xef\xbb\xbf)?#!\[cfg\((?:all\()?test\b")
_HAS_TESTS = re.compile(rb"(?m)#\[[\w:]*test|^\s*//[/!]\s*```")
_NOT_COMPILED = Omission("no target of `cargo test` compiles it")


class _Profile(msgspec.Struct):
    debug_assertions: bool = False


class _Message(msgspec.Struct):
    """A line of `--message-format=json`: an artifact, or what a build script set."""

    package_id: str = ""
    features: list[str] = []
    cfgs: list[str] = []
    profile: _Profile = msgspec.field(default_factory=_Profile)


def cargo_inventory(plan: Plan, workspace: Workspace, recipe: Recipe) -> Inventory:
    return _Classifier(plan, workspace, recipe).inventory()


class _Classifier:
    """Sorts a workspace's Rust files, and their lines, into tests, code under test and code that is not built."""

    def __init__(self, plan: Plan, workspace: Workspace, recipe: Recipe) -> None:
        self._plan, self._workspace = plan, workspace
        self._files = ProjectFiles(plan.context, plan.job)
        self._sources = self._files.ending_in((".rs",))
        self._options = _options_by_package(plan, recipe)
        built = (package for package in workspace.packages if package.id in self._options)
        self._packages = {self._path(package.folder): package for package in built}
        self._roots = {self._path(one.src_path): one for package in workspace.packages for one in package.targets}
        self._test_code: set[str] = set()
        self._test_lines: dict[str, tuple[Lines, ...]] = {}
        self._left_out: dict[str, tuple[Omission, ...]] = {}

    def inventory(self) -> Inventory:
        of_tests, of_examples, of_code = self._files_by_use()
        self._test_code |= of_tests - of_code
        homes = {posixpath.dirname(root) for root, one in self._roots.items() if one.kind[0] in ("test", "bench")}
        folders = tuple(sorted(home for home in homes - {""} if not any(is_inside(one, [home]) for one in of_code)))
        owned = {path: package for path in self._sources if (package := self._package_of(path))}
        for path, package in sorted(owned.items()):
            self._read(path, package)
        self._note_unbuilt_targets(owned)
        untested = (self._sources - owned.keys() - of_code) | (of_examples - of_code)
        present = self._plan.context.tree.snapshot.listing.entries
        for path in owned.keys() - of_tests - of_code - untested:
            if path in present and not is_inside(path, folders):
                self._leave_out(path, _NOT_COMPILED)
        test_roots = {root for root, target in self._roots.items() if target.kind == ["test"]}
        return Inventory(
            test_files=frozenset(one for one in owned if one in test_roots or _HAS_TESTS.search(self._files.read(one))),
            test_code=frozenset(self._test_code),
            test_folders=folders,
            test_lines=self._test_lines,
            sources=self._sources,
            untested=frozenset(untested),
            left_out=self._left_out,
        )

    def _files_by_use(self) -> tuple[set[str], set[str], set[str]]:
        """The files of test targets, of examples, and of all else. rustc names a crate's root first among its files."""
        compiled = {root: {root} for root in self._roots}
        target = Path(self._plan.env["CARGO_TARGET_DIR"])
        for file in (file for part in ("deps", "examples", "build/*") for file in target.glob(f"**/{part}/*.d")):
            read = [self._path(os.path.join(self._workspace.workspace_root, one)) for one in dependencies_in(file)]
            compiled.setdefault("".join(read[:1]), set()).update(self._sources.intersection(read))
        of_tests, of_examples, of_code = set[str](), set[str](), set[str]()
        for root, paths in compiled.items():
            kind = self._roots[root].kind[0] if root in self._roots else "lib"
            is_demo = kind == "example" and not self._roots[root].test
            if root not in self._roots or self._package_of(root):
                (of_tests if kind in ("test", "bench") else of_examples if is_demo else of_code).update(paths)
        return of_tests, of_examples, of_code

    def _note_unbuilt_targets(self, owned: dict[str, Package]) -> None:
        for root, target in self._roots.items():
            if (package := owned.get(root)) is None:
                continue
            options = self._options[package.id]
            if lacking := {name for name in target.required_features if f'feature="{name}"' not in options}:
                reason = f"required-features = {', '.join(sorted(lacking))}"
                self._leave_out(root, Omission(reason, enable=self._enabling(package, lacking)))

    def _read(self, path: str, package: Package) -> None:
        """Note the parts of a file that are tests or are not built, and likewise the modules that those declare."""
        source = self._files.read(path)
        if _ONLY_FOR_TESTS.search(source):
            self._test_code |= {path, *self._below(self._folder_of_modules(path))}
        text = languages.decode(path, source)
        if not (path in self._files.targets or ("[cfg(" in text and _MODULE.search(text))):
            return
        omissions = [*self._omissions(path, source, package)]
        self._left_out[path] = (*self._left_out.get(path, ()), *omissions)
        test_lines: list[Lines] = []
        with suppress(languages.Stale):
            for statement, scope in languages.walk(languages.outline(path, source)):
                whole = text[statement.start : statement.end]
                is_declaration = not statement.blocks and bool(_MODULE.search(whole))
                if not (statement.is_test or is_declaration):
                    continue
                first = text.count("\n", 0, statement.start) + 1
                lines = first, first + whole.count("\n")
                modules = self._declared(path, scope, whole) if is_declaration else set()
                if statement.is_test:
                    self._test_code |= modules
                    test_lines += [lines] if not test_lines or test_lines[-1][1] < lines[1] else []
                for omission in [one for one in omissions if one.covers(lines[1])][:1]:
                    for module in modules:
                        self._leave_out(module, omission)
        if test_lines:
            self._test_lines[path] = tuple(test_lines)
        if not self._left_out[path]:
            del self._left_out[path]

    def _omissions(self, path: str, source: bytes, package: Package) -> Iterator[Omission]:
        options = self._options[package.id]
        for part in conditional_parts(path, source):
            if not cfg.holds(part.reason, options):
                features = cfg.features_in(part.reason) & package.features.keys()
                would_hold = cfg.holds(part.reason, options | {f'feature="{name}"' for name in features})
                yield replace(part, enable=self._enabling(package, features) if would_hold else ())

    def _enabling(self, package: Package, features: set[str]) -> tuple[str, ...]:
        prefix = "" if package.folder == self._workspace.workspace_root else f"{package.name}/"
        return tuple(f"--features={name if '/' in name else prefix + name}" for name in sorted(features))

    def _leave_out(self, path: str, omission: Omission) -> None:
        """Note that a whole file is not built, unless a reason for that is known already."""
        known = self._left_out.get(path, ())
        if all(one.lines for one in known):
            self._left_out[path] = (replace(omission, lines=None, switch=0), *known)

    def _declared(self, path: str, scope: tuple[str, ...], declaration: str) -> set[str]:
        """The files of the module that a `mod name;` stands for, and of those inside it."""
        folder = posixpath.join(self._folder_of_modules(path), *scope)
        if named := _PATH_ATTRIBUTE.search(declaration):
            file = posixpath.normpath(posixpath.join(folder if scope else posixpath.dirname(path), named[1]))
            return {file} & self._sources
        place = posixpath.join(folder, _MODULE.findall(declaration)[-1])
        return ({f"{place}.rs"} & self._sources) | self._below(place)

    def _folder_of_modules(self, path: str) -> str:
        is_top = path in self._roots or posixpath.basename(path) == "mod.rs"
        return posixpath.dirname(path) if is_top else path.removesuffix(".rs")

    def _below(self, folder: str) -> set[str]:
        """The sources in a folder of modules. Empty if it also has a crate's root, and so may be shared."""
        inside = {path for path in self._sources if path.startswith(f"{folder}/")}
        return inside if inside.isdisjoint(self._roots) else set()

    def _package_of(self, path: str) -> Package | None:
        """The package that holds a file, if it is one of the workspace's that the suite builds."""
        home = next((folder for folder in folders_of(path) if (self._plan.root / folder / MANIFEST).is_file()), "")
        return self._packages.get(home)

    def _path(self, path: str) -> str:
        return path_in_project(self._plan.root, path)


def _options_by_package(plan: Plan, recipe: Recipe) -> dict[str, set[str]]:
    """The `cfg` options with which each package was built. The build is up to date, so asking for it again is quick."""
    flags = plan.env.get("CARGO_ENCODED_RUSTFLAGS", "").split("\x1f") + plan.env.get("RUSTFLAGS", "").split()
    flags += [f"--target={name}" for name in option_values(recipe.argv, "--target")[-1:]]
    said = plan.ask([plan.env.get("RUSTC", "rustc"), "--print=cfg", *filter(None, flags)], recipe.folder)
    shared = set(said.split()) - {"debug_assertions"}
    for file in filter(Path.is_file, settings_files(plan.root / recipe.folder, plan.env)):
        shared.update(re.findall(r"""--cfg["',=\s]+(\w+)""", file.read_text(errors="replace")))
    options: defaultdict[str, set[str]] = defaultdict(shared.copy)
    for line in plan.ask([*recipe.argv, "--message-format=json"], recipe.folder).split("\n"):
        with suppress(msgspec.DecodeError):
            message = msgspec.json.decode(line, type=_Message)
            options[message.package_id].update(message.cfgs, (f'feature="{name}"' for name in message.features))
            options[message.package_id].update(["debug_assertions"] * message.profile.debug_assertions)
    return dict(options)
