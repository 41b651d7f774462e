"""The edits. A new kind is a module here and a row in this table."""

from collections.abc import Callable
from typing import NamedTuple

from falsify.edits.kinds import delete, guard, patch, replace, reroute, revert, stub, swap, text, unwrap
from falsify.edits.model import Match
from falsify.edits.trees import Index
from falsify.edits.workspace import Workspace
from falsify.model import Edit, EditKind


class Kind(NamedTuple):
    """`check` raises BadSnippet, and `apply` Stale. A kind that matches one snippet by its tree has a `search`."""

    check: Callable[[Edit], object]
    apply: Callable[[Edit, Workspace], None]
    search: Callable[[Edit, Index], list[Match]] | None = None


KINDS: dict[EditKind, Kind] = {
    "delete_guard": Kind(guard.check, guard.apply, guard.search),
    "reroute": Kind(reroute.check, reroute.apply, reroute.search),
    "replace": Kind(replace.check, replace.apply, replace.search),
    "delete": Kind(delete.check, delete.apply, delete.search),
    "unwrap": Kind(unwrap.check, unwrap.apply, unwrap.search),
    "swap": Kind(swap.check, swap.apply),
    "stub": Kind(stub.check, stub.apply),
    "revert": Kind(revert.check, revert.apply),
    "text": Kind(text.check, text.apply),
    "patch": Kind(patch.check, patch.apply),
}
