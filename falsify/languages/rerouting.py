"""Mutants that point a use of a class or function at a relative of it: its base class, or a sibling."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence, Set
from pathlib import PurePosixPath
from typing import NamedTuple

from falsify.languages.candidate import Candidate, Proposal
from falsify.languages.generating import candidates
from falsify.languages.language import language_of, required
from falsify.languages.outline import Statement, walk
from falsify.languages.source import opened
from falsify.model import Edit

Outlines = Mapping[str, Sequence[Statement]]

_MOST_SIBLINGS = 2
_LAST_NAME = re.compile(r"\w+$")


class _Def(NamedTuple):
    path: str
    statement: Statement

    @property
    def bases(self) -> list[str]:
        return [found[0] for base in self.statement.bases if (found := _LAST_NAME.search(base))]

    @property
    def signature(self) -> str:
        """Of a function: its header without its name."""
        return self.statement.head.replace(self.statement.name, "", 1)


def reroutes(path: str, data: bytes, lines: Set[int] | None, outlines: Outlines) -> list[Candidate]:
    """Each use on `lines` of a class or function of the project, pointed at a relative. Base classes come first.

    `outlines` has the project's source files by path. Sibling classes share a base, and sibling functions share a file
    and a signature.
    """
    with opened(path, data) as source:
        language = required(source)
        own = language.outline(source)
        kin = {other: outline for other, outline in outlines.items() if _family(other) == _family(path)}
        defs = _top_level_defs({path: own} | kin)
        in_view = {name for statement in own for name in statement.binds}
        to_bases, to_siblings = list[Proposal](), list[Proposal]()
        for span in language.uses(source, lines):
            written, scope = source.text[slice(*span)], language.scope_of(source, span) or ""
            name = _LAST_NAME.search(written)
            if not (name and re.fullmatch(r"[\w.:]+", written) and name[0] in defs):
                continue
            used, qualifier = defs[name[0]], written[: name.start()]
            bases = [defs[base] for base in used.bases if base in defs]
            for found, relatives in ((to_bases, bases), (to_siblings, list(_siblings(used, defs))[:_MOST_SIBLINGS])):
                # Inside its own def, a relative would call or extend itself.
                for other in (each for each in relatives if each.statement.name not in scope.split(".")):
                    if target := _spelling(path, qualifier, used, other, in_view):
                        found.append(Proposal("reroute", span, Edit("reroute", (written, target))))
        return [*candidates(source, to_bases), *candidates(source, to_siblings)]


def _family(path: str) -> str:
    name = getattr(language_of(path), "name", "")
    return {"C": "C++", "TypeScript": "JavaScript"}.get(name, name)


def _top_level_defs(outlines: Outlines) -> dict[str, _Def]:
    """The classes and plain functions by name. The first file that has a name wins."""
    found: dict[str, _Def] = {}
    for path, outline in outlines.items():
        owners = defaultdict[tuple[str, ...], bool](bool)
        for statement, scope in walk(outline):
            is_namespace = statement.head.startswith(("namespace ", "mod ", "pub mod "))
            owners[(*scope, statement.name)] = is_namespace
            is_def = statement.kind in ("class", "function") and not (statement.is_test or is_namespace)
            if is_def and statement.name.isidentifier() and (not scope or owners[scope]):
                found.setdefault(statement.name, _Def(path, statement))
    return found


def _siblings(used: _Def, defs: Mapping[str, _Def]) -> Iterator[_Def]:
    bases = {base for base in used.bases if base in defs}
    for other in defs.values():
        if other is used or other.statement.kind != used.statement.kind:
            continue
        is_alike = used.statement.kind == "function" and (other.path, other.signature) == (used.path, used.signature)
        if is_alike or not bases.isdisjoint(other.bases):
            yield other


def _spelling(path: str, qualifier: str, used: _Def, other: _Def, in_view: Set[str]) -> str | None:
    """How the file can name `other` in place of `used`. None if it would need an import that an edit cannot write."""
    name, family = other.statement.name, _family(path)
    if qualifier and other.path == used.path:
        return qualifier + name
    if name in in_view:
        return name
    if family == "Python":
        parts = PurePosixPath(other.path).with_suffix("").parts
        parts = parts[parts.index("src") + 1 :] if "src" in parts[:-1] else parts
        module = ".".join(part for part in parts if part != "__init__")
        return f"{module}:{name}" if module.replace(".", "_").isidentifier() else None
    # A header brings in its classes' bases, and the files of a Go package see each other.
    is_visible = family == "C++" or (family == "Go" and PurePosixPath(other.path).parent == PurePosixPath(path).parent)
    return qualifier + name if is_visible else None
