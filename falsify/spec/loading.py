"""Reading every spec of a project."""

import hashlib
import os
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

import msgspec

from falsify.model import Mutant, Project
from falsify.model.errors import FalsifyError
from falsify.spec.document import Document, KeyPath
from falsify.spec.mutant import MutantBuilder
from falsify.spec.paths import Paths
from falsify.spec.problems import Problems
from falsify.spec.project import SPECS
from falsify.spec.quoting import visible
from falsify.spec.tables import MutantTable, Spec
from falsify.system import git


def spec_files(project: Project) -> list[str]:
    """The specs' paths from the root, sorted."""
    folder = project.root / SPECS
    if not folder.is_dir():
        return []
    with os.scandir(folder) as entries:
        return sorted(f"{SPECS}/{entry.name}" for entry in entries if _is_spec(entry))


def _is_spec(entry: os.DirEntry[str]) -> bool:
    if entry.name.startswith(".") or entry.name == "pyproject.toml" or not entry.name.lower().endswith(".toml"):
        return False
    # A broken link counts, so that its mutants are missed aloud.
    return os.path.isfile(entry) or not os.path.exists(entry)


def _to_stderr(message: str) -> None:
    print(f"falsify: warning: {message}", file=sys.stderr)


def load(project: Project, warn: Callable[[str], None] = _to_stderr) -> list[Mutant]:
    """Read every mutant, in the order of the files. One FalsifyError lists all that is wrong."""
    names = spec_files(project)
    paths, problems = Paths(project), Problems()
    mutants: list[Mutant] = []
    first_use: dict[str, tuple[Document, KeyPath]] = {}
    for document in _documents(project, names, problems):
        for index, mutant in mutants_in(project, document, paths, problems):
            path = ("mutant", index, "id")
            if mutant.id in first_use:
                other, where = first_use[mutant.id]
                problems.add(document, path, f"this id is already used at {other.place(where)}. Rename one of them.")
            first_use.setdefault(mutant.id, (document, path))
            mutants.append(mutant)
    problems.raise_any()
    if nested := _nested_specs(project):
        warn(f"{', '.join(nested)} will not be read. Specs must be directly in `{SPECS}/`, so move them there.")
    if ignored := _ignored(project, names):
        warn(
            f"git ignores {', '.join(ignored)}, which a fresh clone will therefore lack. To ignore only mutmut's copy, "
            "use the lines `/mutants/*`, `!/mutants/*.toml`, `!/mutants/*.diff` and `/mutants/pyproject.toml`."
        )
    return mutants


def _documents(project: Project, names: list[str], problems: Problems) -> Iterator[Document]:
    for name in names:
        if not name.isprintable():
            problems.add_line(f"{name}: the name of a spec must be printable UTF-8. Rename it.")
            continue
        try:
            document = Document(project.root, name)
        except FalsifyError as error:
            problems.add_line(str(error))
        else:
            yield document


def mutants_in(project: Project, document: Document, paths: Paths, problems: Problems) -> Iterator[tuple[int, Mutant]]:
    """Yield each mutant of one spec with its index. What is wrong with it goes into `problems`."""
    # The tables are converted one by one, so that a slip in one does not hide the mistakes in the others.
    top = dict(document.data)
    tables = top.pop("mutant") if isinstance(top.get("mutant"), list) else []
    defaults = problems.convert(document, (), top, Spec)
    for index, raw in enumerate(tables):
        table = problems.convert(document, ("mutant", index), raw, MutantTable)
        if defaults and table:
            yield index, MutantBuilder(document, defaults, index, table, paths, problems).build(project)


def _nested_specs(project: Project) -> list[str]:
    """The specs in subfolders of `mutants/`. A file that mutmut copied there has an original, and is left out."""
    top = project.root / SPECS
    found = []
    for folder, subfolders, files in os.walk(top):
        subfolders[:] = [name for name in subfolders if not name.startswith(".")]
        for path in (Path(folder, name) for name in files if name.lower().endswith(".toml") and folder != str(top)):
            is_copy = (project.root / path.relative_to(top)).exists()
            if not is_copy and _declares_mutants(project, name := path.relative_to(project.root).as_posix()):
                found.append(visible(name))
    return sorted(found)


def _declares_mutants(project: Project, name: str) -> bool:
    try:
        return (project.root / name).is_file() and "mutant" in Document(project.root, name).data
    except FalsifyError:
        return False


def _ignored(project: Project, names: list[str]) -> list[str]:
    if not names or not any(os.path.exists(folder / ".git") for folder in (project.root, *project.root.parents)):
        return []
    done = git.call(project.root, "check-ignore", "-z", "--stdin", stdin=os.fsencode("\0".join(names)))
    return [name for name in os.fsdecode(done.stdout).split("\0") if name]


def declaration(mutant: Mutant) -> str:
    """A digest of all that the spec says of this mutant. Of a patch, that is its path and not its contents."""
    return hashlib.sha256(msgspec.json.encode(mutant)).hexdigest()
