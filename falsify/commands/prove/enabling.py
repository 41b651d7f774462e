"""Finding the cargo features and Go tags without which a change's own tests are not built."""

from collections import defaultdict
from collections.abc import Iterable

from falsify.changes.files import File
from falsify.model.inventory import Inventory, Omission


def arguments_for_changed_tests(inventory: Inventory, files: Iterable[File]) -> tuple[str, ...]:
    """The arguments to put before the suite's. Each flag comes once, since a second `-tags` would replace the first."""
    values = defaultdict(set)
    for file in files:
        for omission in inventory.left_out.get(file.path, ()):
            for argument in omission.enable if _has_changed_tests(inventory, file, omission) else ():
                flag, _, value = argument.partition("=")
                values[flag].add(value)
    return tuple(f"{flag}={','.join(sorted(each))}" for flag, each in sorted(values.items()))


def _has_changed_tests(inventory: Inventory, file: File, omission: Omission) -> bool:
    lines = (file.after or b"").splitlines(keepends=True)
    first, last = omission.lines or (1, len(lines))
    has_tests = any(inventory.role(file.path, line) == "test" for line in range(first, last + 1))
    return has_tests and b"".join(lines[first - 1 : last]) not in (file.before or b"")
