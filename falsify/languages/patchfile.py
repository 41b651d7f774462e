"""Reading a unified diff. Its lines stay bytes, since they are in the encodings of the files that it changes."""

import ast
import codecs
import os
import posixpath
import re
from collections.abc import Iterator
from typing import NamedTuple

from unidiff import patch as unidiff
from unidiff.errors import UnidiffParseError

from falsify.model.errors import FalsifyError

_NOWHERE = "/dev/null"
_STRAY = re.compile(r"(?!--- |-- ?\r?$)[-+]")
_GIT_HEADER = re.compile(
    r"^diff --git (.*)\n((?:(?:old|new|deleted|rename|copy|similarity|dissimilarity|index) .*\n)*)", re.MULTILINE
)
_BINARY = re.compile(r"^(GIT binary patch|Binary files? .* (differ|has changed))$", re.MULTILINE)
_GIT_FACT = re.compile(r"^(\w+ (?:from|to|mode|file mode)) (.*)$", re.MULTILINE)
_MODES = {None: None, "100644": 0o644, "100755": 0o755}


class Line(NamedTuple):
    sign: str
    text: bytes
    """Without its LF, but with any CR."""
    ends: bool = True
    """False for a file's last line, if no newline follows it."""


class Hunk(NamedTuple):
    start: int
    """The number of lines above it."""
    lines: list[Line]


class FilePatch(NamedTuple):
    """`paths` is what the file may be called, likeliest first. `new_path` is one to add, or move or copy it to."""

    paths: list[str]
    new_path: str | None
    removes: bool
    hunks: list[Hunk]
    mode: int | None = None
    """The permission bits, if the patch sets them."""


def parse(name: str, data: bytes) -> list[FilePatch]:
    """What the diff does to each file. `name` is for messages."""
    # Latin-1 maps each byte to a character and back.
    text = data.removeprefix(codecs.BOM_UTF8).decode("latin-1").removesuffix("\n") + "\n"
    # A CR after a header comes from the way in which the patch was saved, and not from the files.
    if re.search(r"^(diff --git |@@ .* @@).*\r$", text, re.MULTILINE):
        text = re.sub(r"\r+\n", "\n", text)
    try:
        if binary := _BINARY.search(text):
            line = text.count("\n", 0, binary.start()) + 1
            raise UnidiffParseError(f"the change at line {line} is binary")
        if parts := list(_parts(text)):
            return parts
        cause = "this is not a unified diff"
    except (UnidiffParseError, SyntaxError, ValueError, IndexError) as error:
        cause = f"this is not a unified diff that can be applied ({str(error).strip()})"
    raise FalsifyError(f"{name}: {cause}. Make the patch with `git diff` or `diff -u`, and save it as UTF-8.")


def _parts(text: str) -> Iterator[FilePatch]:
    """unidiff does not get git's own headers, since it splits them wrongly where a name has a space."""
    plain, *sections = _GIT_HEADER.split(text)
    yield from map(_plain_file, _files(plain, 0))
    above = plain.count("\n")
    for names, facts, body in zip(sections[::3], sections[1::3], sections[2::3], strict=True):
        above += 1 + facts.count("\n")
        files = _files(body, above)
        own = files.pop(0) if files and body.startswith("--- ") else None
        yield _git_file(names, dict(_GIT_FACT.findall(facts)), own)
        yield from map(_plain_file, files)
        above += body.count("\n")


def _files(text: str, above: int) -> list[unidiff.PatchedFile]:
    """The files in a part of the diff that has `above` lines before it."""
    lines = [line + "\n" for line in text.split("\n")[:-1]]
    files = unidiff.PatchSet(lines)
    for file in files:
        if not file:
            raise UnidiffParseError(f"the change to `{file.path}` has no hunk")
        # unidiff passes over what follows the lines that a hunk's header counts, which would apply half of an edit.
        for hunk in file:
            last = max((line.diff_line_no or 0 for line in hunk), default=0)
            if last < len(lines) and _STRAY.match(lines[last]):
                raise UnidiffParseError(f"line {above + last + 1} is past the end that its hunk's `@@` line gives")
    return files


def _hunk(hunk: unidiff.Hunk) -> Hunk:
    lines: list[Line] = []
    for line in hunk:
        if line.line_type == "\\":
            lines[-1] = lines[-1]._replace(ends=False)
        elif line.line_type:
            lines.append(Line(line.line_type, line.value.removesuffix("\n").encode("latin-1")))
    return Hunk(hunk.source_start - bool(hunk.source_length), lines)


def _name(written: str) -> str:
    # git quotes an unusual name as C does.
    if written.startswith('"'):
        return os.fsdecode(ast.literal_eval("b" + re.sub(r"[^\0-\x7f]", lambda c: f"\\{ord(c[0]):o}", written)))
    return os.fsdecode(written.encode("latin-1"))


def _git_file(names: str, facts: dict[str, str], file: unidiff.PatchedFile | None) -> FilePatch:
    hunks = [_hunk(hunk) for hunk in file or ()]
    if any(value not in _MODES for key, value in facts.items() if key.endswith("mode")):
        raise UnidiffParseError("it changes a link or a submodule, and only files can be patched")
    mode = _MODES[facts.get("new mode") or facts.get("new file mode")]
    for move in ("rename", "copy"):
        if f"{move} from" in facts and f"{move} to" in facts:
            return FilePatch([_name(facts[f"{move} from"])], _name(facts[f"{move} to"]), move == "rename", hunks, mode)
    # The header has the same name twice, after prefixes that depend on git's configuration.
    for space in re.finditer(" ", names):
        old, new = names[: space.start()], names[space.end() :]
        if old == new or "" != old.partition("/")[2] == new.partition("/")[2]:
            paths = _paths(_name(old), _name(new))
            if "new file mode" in facts:
                return FilePatch([], paths[-1], False, hunks, mode)
            return FilePatch(paths, None, "deleted file mode" in facts, hunks, mode)
    if file is None:
        raise UnidiffParseError(f"`diff --git {names}` does not name one file")
    return _plain_file(file)._replace(mode=mode)


def _plain_file(file: unidiff.PatchedFile) -> FilePatch:
    old, new = _name(file.source_file), _name(file.target_file)
    hunks = [_hunk(hunk) for hunk in file]
    # `diff -N` marks an absent file with the start of the epoch.
    if old == _NOWHERE or (file.is_added_file and _is_epoch(file.source_timestamp)):
        return FilePatch([], _paths(old, new)[0], False, hunks)
    removes = new == _NOWHERE or (file.is_removed_file and _is_epoch(file.target_timestamp))
    return FilePatch(_paths(old, new), None, removes, hunks)


def _is_epoch(timestamp: str | None) -> bool:
    return (timestamp or "").startswith(("1970-01-01", "1969-12-31"))


def _paths(old: str, new: str) -> list[str]:
    """What the file may be called in the project, likeliest first."""
    if _NOWHERE in (old, new):
        names = [re.sub(r"^[abciow]/", "", new if old == _NOWHERE else old)]
    else:
        # In `diff -u cart.py.orig cart.py` the second is the project's, and in `diff -u cart.py edited.py` the first.
        names = [new, old] if old.startswith(new) else [old, new]
        (old_top, _, old_rest), (new_top, _, new_rest) = old.partition("/"), new.partition("/")
        if old_rest and old_rest == new_rest and old_top != new_top:
            names = [old_rest] if len(old_top) == len(new_top) == 1 else [*names, old_rest]
    paths = dict.fromkeys(map(posixpath.normpath, names))
    return sorted(paths, key=lambda path: path.startswith(("/", "../")))
