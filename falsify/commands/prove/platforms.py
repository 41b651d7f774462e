"""The changed code that this platform neither builds nor runs, for which no test can be written here."""

from functools import cache

from falsify import languages
from falsify.changes.hunks import Hunk
from falsify.commands.prove import obstacles
from falsify.commands.prove.subproject import SubProject
from falsify.languages import Region, Removal
from falsify.model.words import code, shorten


class Platforms:
    """The toolchain says what is not built. The coverage map says which arm of a test of the platform never runs."""

    def __init__(self, sub: SubProject) -> None:
        self._sub = sub
        self._regions = cache(self._regions_of)

    def _regions_of(self, path: str) -> list[Region]:
        file = self._sub.pieces.files[path]
        return languages.platform_regions(path, file.file.after) if file.outline and file.file.after else []

    def reason_at(self, path: str, line: int) -> str | None:
        """Why a line cannot run here, if it cannot."""
        if omission := self._sub.inventory.omission(path, line):
            return obstacles.not_built(omission)
        for region in (region for region in self._regions(path) if line in region.lines):
            is_passed_by = region.build_error or self._sub.tests_reaching(path, region.condition) != frozenset()
            if is_passed_by and self._sub.tests_reaching(path, region.span) == frozenset():
                condition = self._sub.pieces.files[path].source.text[slice(*region.condition)]
                return f"It does not run on this platform, because of {code(shorten(condition, 80))}."
        return None

    def excuse(self, hunk: Hunk) -> str | None:
        """Why none of a hunk can run here, if so."""
        path, file = hunk.place.path, self._sub.pieces.files[hunk.place.path]
        lines = file.lines_of(hunk.start, hunk.new[-1].end if hunk.new else hunk.start)
        reasons = [self.reason_at(path, line) for line in (lines[0], lines[-1])]
        return reasons[0] if all(reasons) else None

    def is_choice(self, hunk: Hunk) -> bool:
        """Whether a hunk's first statement is a test of the platform, which goes only one way here."""
        if not hunk.new:
            return False
        statement = hunk.new[0]
        end = next((block[0].start for block in statement.blocks if block), statement.end)
        return any(statement.start <= region.condition[0] < end for region in self._regions(hunk.place.path))

    def decides(self, path: str, removal: Removal) -> bool:
        """Whether the platform, and not the tests, would decide the fate of this mutant."""
        conditions = (region.condition for region in self._regions(path))
        is_in_choice = any(start <= removal.start and removal.end <= end for start, end in conditions)
        return is_in_choice or bool(self.reason_at(path, removal.line))
