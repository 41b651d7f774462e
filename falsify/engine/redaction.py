"""Keeping this machine's paths, and secrets, out of the text of one row or message.

The recorder hides the secrets in the whole receipt as well, so a field that is not passed through here leaks none.
"""

import os
import re
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

from falsify.engine.secrets import secrets_of

_ABSOLUTE = re.compile(r"""(?<![\w.>~/-])(?:/[^\s/:;,'"`()<>\[\]]+){2,}""")
_LIBRARY = re.compile(r".*/(?:(site-packages|dist-packages)|lib/python3[.\d]*t?)(?=/|$)")
_ON_EVERY_MACHINE = ("/etc/", "/dev/", "/proc/", "/bin/", "/usr/bin/")


class Redactor:
    """`variables` are a spec's own. `declared` are test ids that a spec spells out, and that so hide nothing."""

    def __init__(
        self,
        root: Path,
        space: Path | None = None,
        variables: Iterable[tuple[str, str]] = (),
        declared: Collection[str] = (),
    ) -> None:
        self._declared = declared
        worker = rf"{re.escape(str(space))}/\d+" if space else "(?!)"
        self._scratch = re.compile(rf"{worker}/(?:fs(?=/)|(tmp))")
        self._root = re.compile(rf"(?<![\w.-]){re.escape(str(root))}(?:(/)|(?![\w.-]))")
        home = os.path.expanduser("~").rstrip("/")
        self._home = re.compile(rf"(?<![\w.>~/-]){re.escape(home)}(?![\w/-]|\.\w)" if home else "(?!)")
        self._secrets = secrets_of(root)
        self._names = {value: name for name, value in variables if len(value) >= 4 and not os.path.exists(value)}
        self._values = sorted(self._names, key=len, reverse=True)

    def paths(self, text: str) -> str:
        """Make the paths into the project, or into a copy of it, relative."""
        text = self._scratch.sub(lambda match: "<tmp>" if match[1] else "", text)
        return self._root.sub(lambda match: "" if match[1] else ".", text)

    def values(self, text: str) -> str:
        for value in self._values:
            if value in text:
                whole = re.escape(value) if len(value) >= 16 else rf"(?<![^\W_]){re.escape(value)}(?![^\W_])"
                text = re.sub(whole, f"${self._names[value]}".replace("\\", r"\\"), text)
        return self._secrets.hide(text)

    def test(self, test: str) -> str:
        """A test's id, which changes only where its parameters or its title come from this machine."""
        return self.paths(test) if test in self._declared else self._secrets.hide(self._named(test, "["))

    def argument(self, word: str) -> str:
        return self._named(word, "=")

    def _named(self, text: str, separator: str) -> str:
        """A name is the project's own, even if a variable has it as its value. What follows it may not be."""
        text = self._home.sub("~", self.paths(text))
        text = _ABSOLUTE.sub(
            lambda match: match[0] if match[0].startswith(_ON_EVERY_MACHINE) else _shorten(match), text
        )
        name, found, rest = text.partition(separator)
        return name + found + self.values(rest)

    def __call__(self, text: str, keep: Collection[str] = ()) -> str:
        """Redact any text. The test ids in `keep` stay as they are where they can, so as to be pasted."""
        text = self.paths(text).encode(errors="backslashreplace").decode()
        kept = sorted((word for word in keep if word and word in text), key=len, reverse=True)
        parts = re.split(f"({'|'.join(map(re.escape, kept))})", text) if kept else [text]
        parts[::2] = [self.values(_ABSOLUTE.sub(_shorten, self._home.sub("~", part))) for part in parts[::2]]
        parts[1::2] = map(self.test, parts[1::2])
        return "".join(parts)


def portable(command: Sequence[str], root: Path) -> list[str]:
    """The command as it would be typed in the project root on any machine."""
    words, redact = list(command), Redactor(root)
    for place, word in reversed(list(enumerate(words))):
        flag, _, value = word.partition("=")
        if word.startswith("-C") or (flag == "--python" and os.path.isabs(redact.paths(value or words[place + 1]))):
            del words[place : place + (2 if word in ("-C", "--python") else 1)]
    return [redact.paths(word) for word in words]


def _shorten(match: re.Match[str]) -> str:
    path = match[0]
    if not os.path.lexists("/".join(path.split("/")[:3])):
        return path  # such as the path of a URL
    if library := _LIBRARY.match(path):
        return f"<{library[1] or 'python'}>{path[library.end() :]}"
    return f"<outside>/{os.path.basename(path)}"
