"""The changed code that this platform neither builds nor runs, for which no test can be written here."""

import re
from contextlib import suppress
from functools import cache

from falsify import languages
from falsify.changes.hunks import WORD, Hunk, body_of, flattened, own_name
from falsify.changes.moves import module_name
from falsify.commands.prove import obstacles, reads
from falsify.commands.prove.subproject import SubProject
from falsify.languages import Region, Removal
from falsify.model.words import code, shorten


class Platforms:
    """The toolchain says what is not built. The coverage map says which arm of a test of the platform never runs."""

    def __init__(self, sub: SubProject) -> None:
        self._sub = sub
        self._regions = cache(self._regions_of)
        self._never_run = cache(self._never_run_in)

    def _regions_of(self, path: str) -> list[Region]:
        file = self._sub.pieces.files[path]
        return languages.platform_regions(path, file.file.after) if file.outline and file.file.after else []

    def reason_at(self, path: str, line: int) -> str | None:
        """Why a line cannot run here, if it cannot."""
        if omission := self._sub.inventory.omission(path, line):
            return obstacles.not_built(omission)
        return next((reason for lines, reason in self._never_run(path) if line in lines), None)

    def _never_run_in(self, path: str) -> list[tuple[range, str]]:
        """The arms that the tests pass by, and the functions that only those arms call, each with the reason."""
        file, found = self._sub.pieces.files[path], []
        if self._is_idle_demo(path):
            return [(file.lines_of(0, len(file.source.text)), obstacles.UNTESTED)]
        for region in self._regions(path):
            is_passed_by = region.is_compile_time or self._sub.tests_reaching(path, region.condition) != frozenset()
            if is_passed_by and self._sub.tests_reaching(path, region.span) == frozenset():
                found.append((region.lines, _reason(file.source.text, region)))
        for function in flattened(file.outline) if found else ():
            if function.name and self._sub.tests_reaching(path, body_of(function)) == frozenset():
                mentions = re.finditer(rf"\b{re.escape(own_name(function))}\b", file.source.text)
                calls = [each.start() for each in mentions if not function.start <= each.start() < function.end]
                reasons = [next((why for lines, why in found if file.source.line_at(at) in lines), "") for at in calls]
                if reasons and all(reasons):
                    found.append((file.lines_of(function.start, function.end), reasons[0]))
        return found

    def _is_idle_demo(self, path: str) -> bool:
        """Whether a file of no tested package is built with the tests, as cargo's examples are, and never run."""
        ran = self._sub.coverage.file(path)
        is_idle = not (ran.unknown or ran.own or ran.inherited or ran.disturbed)
        return is_idle and path.endswith(reads.COMPILED) and self._sub.inventory.role(path) == "untested"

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


def why_never_imported(path: str, sub: SubProject, sources: languages.Sources) -> str | None:
    """The reason, if the files that the tests load import this one only in arms for some other platform."""
    name, reasons = module_name(path), []
    for importer in sorted(sub.inventory.sources):
        data = (sources.read(importer) or b"") if reads.is_read(importer, sub.baseline) else b""
        if name.encode() in data:
            with suppress(languages.Stale):
                regions, text = languages.platform_regions(importer, data), languages.decode(importer, data)
                for statement in flattened(languages.outline(importer, data)):
                    if not statement.blocks and name in WORD.findall(statement.code):
                        around = (each for each in regions if each.span[0] <= statement.start < each.span[1])
                        reasons.append(next((_reason(text, region) for region in around), ""))
    return reasons[0] if reasons and all(reasons) else None


def _reason(text: str, region: Region) -> str:
    return f"It does not run on this platform, because of {code(shorten(text[slice(*region.condition)], 80))}."
