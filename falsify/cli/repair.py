"""Rewrite the specs that ordinary work has outdated: code or tests that were moved, renamed or reworded.

A spec changes only once its new form is proved. One whose guard is gone, or that no test catches now, stays."""

import argparse
from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING

from falsify.cli import options
from falsify.engine.session import CheckRequest
from falsify.model.errors import Exit
from falsify.model.words import code, describe_edits, some
from falsify.report import gfm, json
from falsify.report.output import print_document
from falsify.report.progress import Progress
from falsify.report.terminal import Screen

if TYPE_CHECKING:
    from falsify.commands.repair import RepairResult
    from falsify.drift.repairing import Repair

EXAMPLES = """\
examples:
  falsify repair                    every mutant that is no longer proved
  falsify repair reopen-guard       one mutant, by its id
  falsify repair --dry-run          show the changes, and write nothing

exit status: 0 all are proved or mended, 1 a protection is lost or a spec needs your hand, 3 could not judge
"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = EXAMPLES
    parser.add_argument("names", nargs="*", metavar="ID|SPEC", help="the mutants to repair (default: all)")
    parser.add_argument("--dry-run", action="store_true", help="prove and show the changes, and write no spec")
    options.add_format_flag(parser, _FORMATS)
    parser.add_argument("--repeat", type=options.whole_number, metavar="N", help="whole runs of each mutant")
    parser.add_argument("--no-cache", action="store_true", help="reuse no earlier result")
    options.add_run_flags(parser)


def run(args: argparse.Namespace) -> Exit:
    from falsify.commands.repair import repair  # `--help` has no need of the engine

    request = CheckRequest(args.folder, args.names, options.settings(args), not args.no_cache, skips_unpinned=True)
    result = repair(request, Progress, args.dry_run)
    _FORMATS[args.format](result)
    return result.status


def _sentences(repair: "Repair") -> Iterator[str]:
    yield from filter(None, [repair.cause, *repair.notes, repair.fix and f"Fix: {repair.fix}"])


def _summary(result: "RepairResult") -> str:
    counts = Counter(repair.state for repair in result.repairs)
    parts = [f"{count} {state}" for state, count in sorted(counts.items(), key=lambda pair: pair[0] != "mended")]
    summary = "falsify: " + ", ".join([*parts, f"{len(result.proved)} proved already"]) + "."
    if result.unpinned:
        summary += f" No falsifier is named for {some(result.unpinned, 3)}: run `falsify pin`."
    if result.diffs and not result.is_written:
        summary += " Nothing is written, because of `--dry-run`."
    return summary + ("" if result.is_complete else " It was interrupted: run it again to go on.")


def _text(result: "RepairResult") -> None:
    out = Screen()
    for repair in result.repairs:
        state = (repair.state, "green" if repair.state == "mended" else "bold red")
        out.line((repair.old.id, "bold"), ": ", state, (f" ({repair.old.spec})", "dim"))
        for sentence in _sentences(repair):
            out.paragraph(sentence, indent=2)
        if repair.state == "not mended" and repair.fix and repair.fix == repair.row.fix:
            out.verbatim(repair.row.excerpt)
        out.gap()
    for change in result.diffs.values():
        out.verbatim(change, indent=0, is_diff=True)
        out.gap()
    out.paragraph((_summary(result), "bold"))
    out.print()


def _markdown(result: "RepairResult") -> None:
    rows = [
        [
            code(one.old.id),
            gfm.sentence(describe_edits(one.old.edits)),
            one.state,
            gfm.sentence(" ".join(_sentences(one))),
        ]
        for one in result.repairs
    ]
    blocks = [
        gfm.sentence(_summary(result)),
        *([gfm.table(["mutant", "edit", "result", "details"], rows)] * bool(rows)),
    ]
    print_document("\n\n".join([*blocks, *(gfm.block(change, "diff") for change in result.diffs.values())]) + "\n")


def _json(result: "RepairResult") -> None:
    mutants: list[dict[str, object]] = [
        {"id": one.old.id, "spec": one.old.spec, "action": one.state, "verdict": one.row.verdict}
        | {"cause": one.cause, "fix": one.fix, "notes": one.notes, "failed": one.row.failed}
        | {key: getattr(one.new or one.old, key) for key in ("edits", "claim")}
        for one in result.repairs
    ]
    mutants += [{"id": name, "action": "kept", "verdict": "proved"} for name in result.proved]
    mutants += [{"id": name, "action": "unpinned", "verdict": None} for name in result.unpinned]
    print_document(
        json.dumps({"mutants": mutants, "diff": "".join(result.diffs.values()), "written": result.is_written})
    )


_FORMATS = {"text": _text, "markdown": _markdown, "json": _json}
