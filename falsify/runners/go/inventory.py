"""The inventory of a Go suite, from `go list`."""

import os
import posixpath
import re
from collections.abc import Collection, Iterable, Sequence

import msgspec
from msgspec.structs import replace

from falsify.model.inventory import Inventory, Omission
from falsify.runners.command.plans import Plan
from falsify.runners.go.modules import MANIFEST, module_of
from falsify.runners.inventory import ProjectFiles

_BUILD_FLAG = re.compile(r"(?<!\S)--?(?:(?:tags|mod|modfile)[= ]\S+|(?:race|msan|asan)(?!\S))")
_CONSTRAINT = re.compile(rb"//(?:go:build| \+build) .*")
# `ignore` marks a file that is never to be built. The others are set by the toolchain, as each platform's name is.
_NOT_FOR_USERS = frozenset({"ignore", "unix", "cgo", "gc", "gccgo", "race", "msan", "asan"})


class _Package(msgspec.Struct, rename="pascal"):
    dir: str = ""
    name: str = ""
    import_path: str = ""
    go_files: list[str] = []
    cgo_files: list[str] = []
    test_go_files: list[str] = []
    x_test_go_files: list[str] = []
    ignored_go_files: list[str] = []
    imports: list[str] = []
    test_imports: list[str] = []
    x_test_imports: list[str] = []

    @property
    def code(self) -> set[str]:
        return self._paths(self.go_files + self.cgo_files)

    @property
    def tests(self) -> set[str]:
        return self._paths(self.test_go_files + self.x_test_go_files)

    @property
    def ignored(self) -> set[str]:
        return self._paths(self.ignored_go_files)

    def _paths(self, names: list[str]) -> set[str]:
        return {posixpath.normpath(f"{self.dir}/{name}") for name in names}


_FIELDS = ",".join(field.encode_name for field in msgspec.structs.fields(_Package))


def go_inventory(plan: Plan, homes: Sequence[str], options: Sequence[str]) -> Inventory:
    """`homes` are the folders of the suite's modules, and `options` its flags for `go test`."""
    files = ProjectFiles(plan.context, plan.job)
    flags = [word for flag in _BUILD_FLAG.findall(" ".join(options)) for word in flag.split()]
    sources = files.ending_in((".go",))
    packages = [package for home in homes for package in _list(plan, home, [*flags, "./..."])]
    # `./...` passes over a folder whose files are all for other platforms, and over those such as `_examples`.
    targets = [path for path in files.targets if path in sources and "vendor" not in path.split("/")]
    folders = {posixpath.dirname(path) or "." for path in targets} - {package.dir for package in packages}
    passed_over = _list_folders(plan, [one for one in folders if module_of(plan.root, one) in homes], flags)
    imported = {name for one in packages for name in (*one.imports, *one.test_imports, *one.x_test_imports)}
    packages += [package for package in passed_over if not package.code or package.import_path in imported]

    left_out = {path: constraint_of(path, files.read(path)) for one in packages for path in one.ignored & sources}
    if "-tags" not in " ".join([*flags, plan.env.get("GOFLAGS", "")]):  # a second list of tags would replace the first
        left_out |= _with_tags(plan, {path: left_out[path] for path in targets if path in left_out}, flags)
    listed = {path for package in packages for path in package.code | package.tests}
    test_files = frozenset(path for package in packages for path in package.tests)
    helpers = {path for package in _helpers(packages) for path in package.code}
    data = {path.partition("/testdata/")[0] for path in map("/{}".format, files.paths) if "/testdata/" in path}
    return Inventory(
        test_files=test_files,
        test_code=frozenset(files.ending_in(("_test.go",)) | helpers),
        test_folders=tuple(sorted(f"{folder}/testdata"[1:] for folder in data)),
        sources=sources,
        untested=frozenset(sources - listed - left_out.keys()),
        left_out={path: (omission,) for path, omission in left_out.items()},
    )


def constraint_of(path: str, source: bytes) -> Omission:
    """What may keep a file out of a build: a line before its package clause, or else its name."""
    for number, line in enumerate(source.splitlines(), 1):
        if line.startswith(b"package "):
            break
        if found := _CONSTRAINT.search(line):
            return Omission(found[0].decode(errors="replace").strip(), switch=number)
    return Omission(f"the name {posixpath.basename(path)}")


def _helpers(packages: Collection[_Package]) -> list[_Package]:
    """The packages that other packages' tests import, and nothing else does or could want to."""
    by_code = {name for package in packages for name in package.imports}
    by_tests = {name for package in packages for name in (*package.test_imports, *package.x_test_imports)}
    return [
        package
        for package in packages
        if package.import_path in by_tests - by_code
        and not package.tests
        and ("testing" in package.imports or "internal" in package.dir.split("/"))
    ]


def _with_tags(plan: Plan, left_out: dict[str, Omission], flags: list[str]) -> dict[str, Omission]:
    """The omissions that end once the tags of their constraints are set, with the flag that sets those."""
    named = {
        path: set(re.findall(r"(?<![!\w.])\w+(?![\w.])", omission.reason.partition("build")[2])) - _NOT_FOR_USERS
        for path, omission in left_out.items()
        if omission.switch
    }
    own = _not_platforms(plan, set[str]().union(*named.values()))
    wanted = {path: f"-tags={','.join(sorted(tags & own))}" for path, tags in named.items() if tags & own}
    found: dict[str, Omission] = {}
    for flag in set(wanted.values()):
        paths = {path for path in wanted if wanted[path] == flag}
        for package in _list_folders(plan, {posixpath.dirname(path) or "." for path in paths}, [*flags, flag]):
            found |= {path: replace(left_out[path], enable=(flag,)) for path in paths & (package.code | package.tests)}
    return found


def _not_platforms(plan: Plan, tags: set[str]) -> set[str]:
    """The tags that name no other system or architecture. Go shows which do, by ignoring a file named after one."""
    if not tags:
        return set()
    folder = plan.context.tree.temp / "tags"
    folder.mkdir(exist_ok=True)
    (folder / MANIFEST).write_text("module tags\n")
    for tag in tags:
        (folder / f"file_{tag}.go").write_text("package tags\n")
    said = plan.ask(["go", "list", "-e", "-f", "{{.IgnoredGoFiles}}"], str(folder), {"GOWORK": "off", "GOFLAGS": ""})
    return tags.difference(re.findall(r"file_(\w+)\.go", said))


def _list_folders(plan: Plan, folders: Iterable[str], flags: list[str]) -> list[_Package]:
    by_module: dict[str, list[str]] = {}
    for folder in sorted(folders):
        home = module_of(plan.root, folder) or "."
        by_module.setdefault(home, []).append("./" + posixpath.relpath(folder, home))
    return [package for home, paths in by_module.items() for package in _list(plan, home, [*flags, *paths])]


def _list(plan: Plan, home: str, args: list[str]) -> list[_Package]:
    """The packages, each with its folder as a path from the project root."""
    said = plan.ask(["go", "list", "-e", f"-json={_FIELDS}", *args], home)
    packages = [msgspec.json.decode(text, type=_Package) for text in re.findall(r"(?ms)^\{$.*?^\}$", said)]
    root = os.path.realpath(plan.root)
    return [replace(one, dir=os.path.relpath(os.path.realpath(one.dir), root)) for one in packages if one.dir]
