"""The changed files that are listed and not judged, whatever the tests do with them."""

import os
import posixpath
import re
from collections.abc import Sequence
from pathlib import Path

from pygments.lexers import find_lexer_class_for_filename

from falsify import languages
from falsify.changes.files import File
from falsify.runners import registry
from falsify.system import git

CONFIGURATION = "It is configuration."
GENERATED = "It is generated."
VENDORED = "It is vendored."

_BUILD_SETTINGS = re.compile(
    r"(^|/)(\.[^/]*|falsify\.toml|(GNUm|M)akefile|[^/]*\.cmake|[jt]sconfig[^/]*\.json|go\.(work\.)?sum|PKG-INFO"
    r"|[^/]*[.-]lock(\.(json|yaml))?|pnpm-workspace\.yaml|[^/]+\.(egg|dist)-info/[^/]*)$"
)
"""Files that tools read. The tests' runs read them too, but no test is written for them."""
_TOOL_SCRIPT = re.compile(r"(setup|noxfile|manage)\.py|[\w.-]+\.conf(ig)?\.[cm]?[jt]s")
"""Settings that are written as code. They stand beside a manifest."""
_VENDOR_FOLDER = re.compile(r"(^|/)(_vendor|third[_-]party|node_modules)/")
_NOT_PROGRAMS = {"configs", "css", "data", "diff", "html", "make", "markup", "special", "sql", "templates", "textfmts"}
"""The families of Pygments' lexers that are for data and documents."""


def exclusions(root: Path, files: Sequence[File]) -> dict[str, str]:
    """The reason for each file that is configuration, generated or vendored."""
    marked = _marked_in_gitattributes(root, [file.path for file in files])
    found = {file.path: marked.get(file.path) or _reason(root, file) for file in files}
    return {path: reason for path, reason in found.items() if reason}


def _reason(root: Path, file: File) -> str | None:
    folder, name = posixpath.split(file.path)
    before_vendor, is_in_vendor, _ = f"/{file.path}".partition("/vendor/")
    if _VENDOR_FOLDER.search(file.path) or (is_in_vendor and (root / f".{before_vendor}/vendor/modules.txt").exists()):
        return VENDORED
    names = {name for one in registry.BUILT_IN.values() for name in (*one.configuration_files, *one.manifests)}
    if (name in names and not name.endswith(".py")) or _BUILD_SETTINGS.search(file.path):
        return CONFIGURATION
    if _TOOL_SCRIPT.fullmatch(name) and (not folder or any((root / folder / other).exists() for other in names)):
        return CONFIGURATION
    return GENERATED if languages.is_generated(file.after or file.before or b"") else None


def _marked_in_gitattributes(root: Path, paths: Sequence[str]) -> dict[str, str]:
    reasons = {"linguist-generated": GENERATED, "linguist-vendored": VENDORED}
    done = git.call(root, "check-attr", "-z", "--stdin", *reasons, stdin=os.fsencode("".join(f"{p}\0" for p in paths)))
    if done.returncode:
        raise git.failure(done)
    fields = os.fsdecode(done.stdout).split("\0")
    answers = zip(fields[0::3], fields[1::3], fields[2::3], strict=False)
    return {path: reasons[attribute] for path, attribute, value in answers if value in ("set", "true")}


def is_program(file: File) -> bool:
    """Whether a file is now source code, in any language. This decides only whether an unjudged file blocks the run."""
    if file.after is None:
        return False
    if languages.language_of(file.path, file.after):
        return True
    lexer = find_lexer_class_for_filename(posixpath.basename(file.path))
    return lexer is not None and lexer.__module__.rpartition(".")[2] not in _NOT_PROGRAMS
