"""Check the specs and show where each edit lands. No test runs. Exits 1 if an edit is stale or does not compile."""

import argparse
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import TYPE_CHECKING, Literal

from msgspec import Struct
from msgspec.structs import replace

from falsify.cli import options
from falsify.engine import project_syntax
from falsify.languages import Stale, resolve
from falsify.model import Claim, Edit, Mutant, Project
from falsify.model.errors import Exit, FalsifyError
from falsify.model.receipt import Site
from falsify.model.words import code, describe_edits, plural, preformatted
from falsify.report import gfm, json
from falsify.report.output import print_document
from falsify.scratch.sources import Folder
from falsify.spec import load, open_project, select

if TYPE_CHECKING:
    from falsify.drift.history import History

EXAMPLES = """\
examples:
  falsify list                     every mutant, with its edit and its falsifier
  falsify list --diff 'cart-*'     what these mutants do to the code
  falsify list mutants/cart.toml --format json
"""


class Entry(Struct, frozen=True, kw_only=True):
    """A mutant, and what its edits find in the working tree."""

    id: str
    state: Literal["ready", "unpinned", "stale", "unviable"]
    spec: str
    why: str | None
    edits: tuple[Edit, ...]
    claim: Claim
    suite: tuple[str, ...]
    sites: tuple[Site, ...] = ()
    diff: str = ""
    cause: str = ""
    excerpt: str = ""
    fix: str = ""

    @property
    def is_broken(self) -> bool:
        return self.state in ("stale", "unviable")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("names", nargs="*", metavar="ID|SPEC", help="mutant ids, patterns with *, or spec files")
    parser.add_argument("--diff", action="store_true", help="show each mutant as a diff (JSON always has it)")
    options.add_format_flag(parser)
    parser.epilog = EXAMPLES


def run(args: argparse.Namespace) -> Exit:
    project = project_syntax.adopt(open_project(args.folder))
    sources = Folder(project.root, project.root)
    history = cache(lambda: _history(project, sources))
    entries = [_entry(one, sources, history) for one in select(project, load(project), args.names, args.folder)]
    if args.format == "json":
        print_document(json.dumps({"mutants": entries}))
    elif args.format == "markdown":
        print_document("\n\n".join(_markdown(entries, args.diff)) + "\n")
    else:
        print("\n".join(_text(entries, args.diff)))
    return Exit.NOT_PROVED if any(entry.is_broken for entry in entries) else Exit.OK


def _history(project: Project, sources: Folder) -> "History":
    from falsify.drift.history import History  # only a stale or accepted edit pays for it
    from falsify.scratch.listing import Listing

    return History(project.root, Listing(project.root, project.config), sources)


def _entry(mutant: Mutant, sources: Folder, history: Callable[[], "History"]) -> Entry:
    entry = Entry(
        id=mutant.id,
        state="ready" if mutant.claim.is_pinned else "unpinned",
        spec=mutant.spec,
        why=mutant.why,
        edits=mutant.edits,
        claim=mutant.claim,
        suite=mutant.suite.args,
    )
    try:
        mutation = resolve(mutant.edits, sources)
        if mutant.claim.expect == "green":
            from falsify.drift.accepted import displacement

            if displaced := displacement(history(), mutant):
                raise displaced
    except Stale as error:
        from falsify.drift.hints import explained

        stale = explained(history(), mutant, error)
        return replace(entry, state="stale", cause=stale.cause, excerpt=stale.excerpt, fix=stale.fix)
    except FalsifyError as error:
        raise FalsifyError(f"{mutant.spec}: mutant {code(mutant.id)}: {error}") from error
    entry = replace(entry, sites=tuple(mutation.sites), diff=mutation.diff)
    if mutation.defect:
        fix = "Change the edit so that what it leaves is valid code."
        return replace(entry, state="unviable", cause=mutation.defect, fix=fix)
    return entry


def _expected(claim: Claim) -> str:
    if claim.expect == "green":
        return "nothing: expected green"
    if not claim.falsifiers:
        return "no test is named yet: run `falsify pin`"
    manner = ", by hanging" if claim.expect == "hang" else f" (failures: {claim.failures})" if claim.failures else ""
    return ", ".join(map(code, claim.falsifiers)) + manner


def _summary(entries: Sequence[Entry]) -> str:
    counts = Counter(entry.state for entry in entries)
    return f"{plural(len(entries), 'mutant')}: " + ", ".join(f"{counts[state]} {state}" for state in sorted(counts))


def _text(entries: Sequence[Entry], with_diff: bool) -> Iterator[str]:
    for entry in entries:
        yield f"{entry.id} ({entry.spec})" + ("" if entry.state == "ready" else f": {entry.state}")
        yield from _indented(describe_edits(entry.edits, entry.sites), 2)
        yield from _indented(f"must go RED: {_expected(entry.claim)}", 2)
        yield from _indented(entry.cause, 2)
        yield from _indented(entry.excerpt, 4)
        yield from _indented(entry.fix and f"Fix: {entry.fix}", 2)
        yield from _indented(entry.diff if with_diff else "", 4)
        yield ""
    yield _summary(entries)


def _indented(text: str, width: int) -> list[str]:
    return [" " * width + line for line in preformatted(text).split("\n")] if text else []


def _markdown(entries: Sequence[Entry], with_diff: bool) -> Iterator[str]:
    yield f"**{_summary(entries)}**"
    rows = [
        (code(entry.id), entry.state, gfm.sentence(describe_edits(entry.edits, entry.sites)), _expected(entry.claim))
        for entry in entries
    ]
    yield gfm.table(("mutant", "state", "edit", "must go RED"), rows)
    for entry in entries:
        blocks = [
            gfm.sentence(entry.cause),
            entry.excerpt and gfm.block(entry.excerpt),
            entry.fix and gfm.sentence(f"Fix: {entry.fix}"),
            gfm.block(entry.diff, "diff") if with_diff and entry.diff else "",
        ]
        if any(blocks):
            yield f"#### {code(entry.id)}"
            yield from filter(None, blocks)
