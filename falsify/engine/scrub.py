"""Keeping this machine's paths, and the values of environment variables, out of what is stored and shared."""

import os
import re
from collections.abc import Collection, Iterable
from pathlib import Path

_SECRET_NAME = re.compile("TOKEN|SECRET|PASS|KEY|CREDENTIAL|AUTH(?!OR_)", re.IGNORECASE)
_ABSOLUTE = re.compile(r"""(?<![\w.>~/-])(?:/[^\s/:;,'"`()<>\[\]]+){2,}""")
_LIBRARY = re.compile(r".*/(?:(site-packages|dist-packages)|lib/python3[.\d]*t?)(?=/|$)")


class Scrubber:
    def __init__(self, root: Path, space: Path | None = None, variables: Iterable[tuple[str, str]] = ()) -> None:
        worker = rf"{re.escape(str(space))}/\d+" if space else "(?!)"
        self._scratch = re.compile(rf"{worker}/(?:fs(?=/)|(tmp))")
        self._root = re.compile(rf"(?<![\w.-]){re.escape(str(root))}(?:(/)|(?![\w.-]))")
        # A short value, such as `1` or `true`, is too common a word to replace.
        self._names = {
            value: name
            for name, value in (*os.environ.items(), *variables)
            if len(value) >= (4 if _SECRET_NAME.search(name) else 8) and not os.path.exists(value)
        }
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
        return text

    def __call__(self, text: str, keep: Collection[str] = ()) -> str:
        """Scrub all but the strings in `keep`: test ids must stay as they are to be pasted."""
        text = self.paths(text).encode(errors="backslashreplace").decode()
        kept = sorted((word for word in keep if word and word in text), key=len, reverse=True)
        parts = re.split(f"({'|'.join(map(re.escape, kept))})", text) if kept else [text]
        parts[::2] = [self.values(_ABSOLUTE.sub(_shorten, part)) for part in parts[::2]]
        return "".join(parts)


def _shorten(match: re.Match[str]) -> str:
    path = match[0]
    if not os.path.lexists("/".join(path.split("/")[:3])):
        return path  # such as the path of a URL
    if library := _LIBRARY.match(path):
        return f"<{library[1] or 'python'}>{path[library.end() :]}"
    return f"<outside>/{os.path.basename(path)}"
