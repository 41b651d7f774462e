"""The `Falsify-Accept: ID REASON` trailers of a branch's commits, each of which waives findings for that branch."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from falsify.system import git

TRAILER = "Falsify-Accept"
_VALUE = re.compile(r"""(?:"([^"]+)"|(\S+))\s*(.*)""")


class Waiver(NamedTuple):
    """`pattern` is an id, in which `*` is a wildcard. A waiver with no reason waives nothing."""

    pattern: str
    reason: str

    def covers(self, names: Iterable[str]) -> bool:
        whole = re.compile(".*".join(map(re.escape, re.split(r"\*+", self.pattern))), re.DOTALL)
        return bool(self.reason) and any(map(whole.fullmatch, names))


def read_waivers(root: Path, base: str) -> list[Waiver]:
    """The waivers in the commits since `base`, the latest first. An id that has spaces is in double quotes."""
    trailers = f"--format=%(trailers:key={TRAILER},valueonly,unfold)"
    values = git.ask(root, "log", "--no-show-signature", "--encoding=UTF-8", trailers, f"{base}..HEAD", "--") or ""
    return [Waiver(found[1] or found[2], found[3]) for found in map(_VALUE.match, values.split("\n")) if found]
