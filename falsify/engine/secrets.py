"""What must not be published: the environment's values, and the ignored files that runs read.

Text that a tracked file also has is no secret. `secret_text` finds the rest in any text.
"""

import os
import re
import threading
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path
from typing import Any, Literal, TypeVar, get_args, get_origin

from msgspec import Struct
from msgspec.structs import fields, replace

from falsify.engine.secret_text import PART, SecretText, letters_of
from falsify.scratch.disk import is_under
from falsify.scratch.listing import Listing
from falsify.system import git

T = TypeVar("T")

_SECRET_NAME = re.compile("TOKEN|SECRET|PASS|PWD|KEY|CREDENTIAL|AUTH(?!OR_)", re.IGNORECASE)
_SETTING = re.compile(r"""([\w.-]+)["']?[ \t]*[=:][ \t]*(?:"([^"\n]*)"|'([^'\n]*)'|([^\s,]+))""")
_INNER_SETTING = re.compile(r"""([\w.-]+)["']?[=:] ?["']?([^\s,;&"']+)""")
"""Within a value, as in a connection string, a query or JSON."""
_URL_PASSWORD = re.compile(r"://[^/:@\s]*:([^@\s]+)@")
_SETTINGS_BYTES = 32 << 10
"""A file up to this size is also read as `name = value` lines, so that its short values are known."""
_BUNDLE, _LONGEST_SETTINGS_SCRIPT = re.compile(r"\.([cm]?js|map|d\.[cm]?ts)$"), 4 << 10
"""An ignored script that is longer than this is taken for a build's output."""
_PUBLIC_FILE_BYTES = 2 << 20
_BINARY_FILE_BYTES = 8 << 20
_COMPILED = (b"\x7fELF", b"!<arch>", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe", b"\0asm")
_PRINTABLE_RUN = re.compile(rb"[ -~]{%d,}" % PART)
_SHORTEST_CREDENTIAL, _LONGEST_AS_BYTES = 4, 200
_INSTALLED = re.compile(r"(^|/)(node_modules|site-packages|dist-packages|\.git)/")
_CODE = re.compile(
    r"\.(py|[cm]?[jt]sx?|go|rs|c|cc|cpp|h|hpp|sh)$|^(pyproject\.toml|package\.json|Cargo\.toml|go\.mod)$"
)
_MADE_BY_FALSIFY = {
    "Receipt": {"commit", "tree", "inputs_digest", "inputs", "input_sets", "configuration", "versions", "created"}
    | {"pending", "base", "shard", "sources", "protection"},
    "Row": {"id", "log", "declaration", "inputs", "suite_key", "cause_code"},
    "MutatedFile": {"before", "after"},
    "AccountEntry": {"rows"},
    "NewTest": {"red_under"},
    "Comparison": {"revision"},
    "Side": {"commit"},
}
"""The fields that `Secrets.hide_in` leaves alone: ids and digests, which a variable of CI may hold too.

The recorder sees to `sources`, where it knows which files are tracked.
"""


_projects: dict[Path, "Secrets"] = {}


def hide_known(value: T) -> T:
    """As `Secrets.hide_in`, for whichever project is being judged. It suits a line of progress, or an error."""
    for secrets in list(_projects.values()):
        value = secrets.hide_in(value)
    return value


def secrets_of(root: Path) -> "Secrets":
    """The project's secrets. All callers share them, so that what one run read is hidden everywhere."""
    return _projects.get(root) or _projects.setdefault(root, Secrets(root))


class Secrets:
    def __init__(self, root: Path) -> None:
        self._root = root
        self._lock = threading.RLock()
        self._text = SecretText(self._is_public)
        self._variables: set[tuple[str, str]] = set()
        self._seen: set[str] = set()
        """The paths that runs have read."""
        self._public: dict[tuple[bytes, bool], bool] = {}
        self.add_environment()

    def add_environment(self) -> None:
        with self._lock:
            for name, value in sorted(os.environ.items() - self._variables, key=_most_telling_first):
                self._variables.add((name, value))
                # Paths are shortened, and what is left of them helps the reader.
                if not _is_paths(name, value):
                    self._add_setting(name, value, f"${name}")

    def add_reads(self, listing: Listing, opened: Iterable[str] | None, outside: Iterable[str] = ()) -> None:
        """Learn the ignored files among those that a run read, as in its `Footprint`."""
        if opened is None:
            opened = (path for path in listing.files() if not path.startswith("reports/"))
        # The kernel does not report what is read through a link that leaves the copy.
        self.add_files({*opened, *outside, *listing.linked, *_links_of(listing)})

    def add_files(self, paths: Iterable[str]) -> None:
        """Learn those of these files that git ignores. A path is absolute, or from the project root."""
        with self._lock:
            new = set(paths) - self._seen
            self._seen |= new
            for path in sorted(filter(self._is_ignored, new)):
                with suppress(OSError):
                    if (self._root / path).is_file():
                        self._add_file(self._root / path)

    def hide(self, text: str) -> str:
        with self._lock:
            return self._text.hide(text)

    def as_pattern(self, test: str) -> str:
        """A test's id for a spec: with the wildcard `*` in place of each secret."""
        with self._lock:
            return self._text.as_pattern(test)

    def hide_in(self, value: T) -> T:
        """A copy of a receipt, or of any part of one, with the secrets hidden in every text at any depth."""
        found: Any = value
        if isinstance(value, str):
            found = self.hide(value)
        elif isinstance(value, Struct):
            names = _free_text_fields(type(value))
            found = replace(value, **{name: self.hide_in(old) for name in names if (old := getattr(value, name))})
        elif isinstance(value, dict):  # a key that is a digest has to go on matching
            found = {key if _is_digest(key) else self.hide_in(key): self.hide_in(old) for key, old in value.items()}
        elif type(value) in (list, tuple, set, frozenset):
            found = type(found)(map(self.hide_in, found))
        return found  # type: ignore[no-any-return]

    def is_tracked(self, path: str) -> bool:
        return path in self._tracked

    def _add_file(self, file: Path) -> None:
        with file.open("rb") as stream:
            is_wide = (data := stream.read(8192)).startswith((BOM_UTF16_LE, BOM_UTF16_BE))
            is_binary = b"\0" in data and not is_wide
            if is_binary and data.startswith(_COMPILED):
                return  # a compiled program has every message that its runner prints
            data += stream.read(_BINARY_FILE_BYTES if is_binary else -1)
        label = f"<from {file.name}>"
        # A tool marks the folder of its outputs so, as cargo does `target/`.
        is_output = any((folder / "CACHEDIR.TAG").exists() for folder in file.parents if self._root in folder.parents)
        if is_binary:  # such as an SQLite database
            add = self._text.add_words if is_output else self._text.add_text
            add(b"\n".join(_PRINTABLE_RUN.findall(data)).decode(), label)
            return
        text = data.decode("utf-16" if is_wide else "utf-8-sig", "replace")
        settings = set(_SETTING.findall(text)) if len(data) <= _SETTINGS_BYTES else set()
        if is_output or (len(data) > _LONGEST_SETTINGS_SCRIPT and _BUNDLE.search(file.name)):
            # Dense code has almost any few letters by chance, and a secret in it is a word or a string.
            self._text.add_words(text, label)
            settings = {each for each in settings if _SECRET_NAME.search(each[0]) and not each[-1]}
        else:
            self._text.add_text(text, label)
            settings.add(("", text.strip() if "\n" not in text.strip() and len(data) <= _SETTINGS_BYTES else ""))
        for key, *values in settings:
            self._add_setting(key, "".join(values), label)

    def _add_setting(self, name: str, value: str, label: str) -> None:
        if len(value) >= _shortest(name, value):
            self._text.add_value(value, label)
        settings = [(name, value), *_INNER_SETTING.findall(value)]
        credentials = {text for key, text in settings if _SECRET_NAME.search(key)} | {*_URL_PASSWORD.findall(value)}
        for credential in sorted(text for text in credentials if len(text) >= _SHORTEST_CREDENTIAL):
            self._text.add_value(credential, label)
            if PART <= len(credential) <= _LONGEST_AS_BYTES:
                self._text.add_as_bytes(credential, label)

    def _is_ignored(self, path: str) -> bool:
        """Whether git ignores a file. Outside the repository, a hidden one such as `~/.netrc` counts as ignored."""
        whole = os.path.normpath(self._root / path)
        relative = whole.removeprefix(f"{self._top}/") if self._top else whole
        if _INSTALLED.search(relative):
            return False
        if relative == whole:
            return os.path.basename(whole).startswith(".")
        return is_under(f"/{relative}", self._ignored)

    @cached_property
    def _top(self) -> Path | None:
        return git.top_of(self._root)

    @cached_property
    def _ignored(self) -> set[str]:
        """The ignored files and whole folders, from the top of the repository."""
        return {f"/{path.rstrip('/')}" for path in git.ignored(self._top or self._root, "--directory")}

    @cached_property
    def _tracked(self) -> set[str]:
        """With no repository, the project's code stands in for its tracked files."""
        with suppress(git.GitError):
            if self._top:
                return set(git.paths(self._root, "ls-files", "-z"))
        return set(_code_files(self._root))

    @cached_property
    def _tracked_letters(self) -> bytes:
        """The tracked files, their paths, and the names of branches and tags."""
        names = os.fsencode(" ".join(sorted(self._tracked)))
        names += git.call(self._root, "for-each-ref", "--format=%(refname)").stdout if self._top else b""
        return b" ".join([letters_of(names), *(_letters_in(self._root / path) for path in self._tracked)])

    def _is_public(self, letters: bytes, label: str) -> bool:
        """Whether a tracked file has these letters.

        falsify's own words are public too, or a commit message in a variable would blank out its sentences.
        """
        key = letters, letters.isalpha() and not _SECRET_NAME.search(label)
        if key not in self._public:
            self._public[key] = (key[1] and letters in _own_letters()) or letters in self._tracked_letters
        return self._public[key]


@cache
def _free_text_fields(struct: type[Struct]) -> list[str]:
    """The fields that may hold a secret. One that takes a fixed set of words, such as a verdict, does not."""
    own = _MADE_BY_FALSIFY.get(struct.__name__, set())
    return [field.name for field in fields(struct) if field.name not in own and not _is_enumeration(field.type)]


def _is_enumeration(annotation: object) -> bool:
    members = [member for member in get_args(annotation) if member not in (type(None), ...)]
    return get_origin(annotation) is Literal or (bool(members) and all(map(_is_enumeration, members)))


@cache
def _own_letters() -> bytes:
    return b" ".join(map(_letters_in, Path(__file__).parents[1].rglob("*.py")))


def _letters_in(file: Path) -> bytes:
    """A tracked link may lead to a secret, so it is not followed."""
    with suppress(OSError):
        if not file.is_symlink() and file.is_file() and file.stat().st_size <= _PUBLIC_FILE_BYTES:
            return letters_of(file.read_bytes())
    return b""


def _code_files(root: Path) -> Iterator[str]:
    for folder, folders, names in os.walk(root):
        is_environment = "pyvenv.cfg" in names or "CACHEDIR.TAG" in names
        folders[:] = [name for name in folders if not (is_environment or name[0] == "." or name == "node_modules")]
        yield from (os.path.relpath(f"{folder}/{name}", root) for name in names if _CODE.search(name))


@cache
def _links_of(listing: Listing) -> list[str]:
    return [path for path, entry in listing.entries.items() if entry.kind == "link"]


def _is_paths(name: str, value: str) -> bool:
    """Whether a variable holds paths of this machine. A search path usually names some folders that are not there."""
    paths = [path for path in value.split(os.pathsep) if path]
    enough = all if _SECRET_NAME.search(name) or not paths else any
    return all(map(os.path.isabs, paths)) and enough(map(os.path.lexists, paths))


def _is_digest(key: object) -> bool:
    return isinstance(key, str) and re.fullmatch("[0-9a-f]{16,64}", key) is not None


def _most_telling_first(variable: tuple[str, str]) -> tuple[bool, int, str]:
    """Text that two variables share is labelled with the first."""
    name, value = variable
    return not _SECRET_NAME.search(name), len(value), name


def _shortest(name: str, value: str) -> int:
    """The length from which a value is hidden. `1` and `true` are too common to replace, but `prod7` is not."""
    if _SECRET_NAME.search(name):
        return _SHORTEST_CREDENTIAL
    return 5 if value.isalnum() and not (value.isalpha() or value.isdigit()) else PART
