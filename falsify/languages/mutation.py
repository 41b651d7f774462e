"""From a mutant's edits to the files that they make."""

from collections.abc import Sequence

from falsify.languages import diff
from falsify.languages.kinds import kind_of
from falsify.languages.language import language_in, language_of, python, required
from falsify.languages.model import BadSnippet, FileChange, Mutation, Sources, Stale
from falsify.languages.source import exclusively, printable, too_deep
from falsify.languages.splices import Splice
from falsify.languages.workspace import Draft, Workspace
from falsify.model import Edit
from falsify.model.receipt import Site


def validate(edit: Edit) -> None:
    """Raises BadSnippet if a snippet is not in its file's language, or not of a form that the edit takes."""
    kind = kind_of(edit) or language_of(edit.file or "")
    with exclusively():
        try:
            (kind or python()).check(edit)
        except BadSnippet as error:
            if kind:
                raise
            raise BadSnippet(f"{error} If `{edit.file}` is not Python, use a `text` or `patch` edit.") from None
        except RecursionError:
            raise BadSnippet(f"The snippet of `{edit.kind}` is nested too deeply.") from None


def resolve(edits: Sequence[Edit], sources: Sources) -> Mutation:
    """Applies the edits in order, each to the result of the one before. Raises Stale."""
    with exclusively():
        workspace = _applied(edits, sources)
        drafts = [draft for draft in workspace.drafts.values() if _differs(draft)]
        if not drafts:
            raise Stale("The edits cancel out, so the mutant changes nothing.", "Remove or correct one of them.")
        sites = sorted((site for draft in drafts for site in _sites(draft)), key=lambda ranked: ranked[0])
        files = {draft.path: FileChange(draft.before, draft.data) for draft in drafts}
        return Mutation(
            files=files,
            sites=tuple(site for _, site in sites),
            diff=diff.of_files(files),
            defect=next(filter(None, map(_defect, drafts)), None),
        )


def _applied(edits: Sequence[Edit], sources: Sources) -> Workspace:
    workspace = Workspace(sources)
    for rank, edit in enumerate(edits):
        workspace.rank = rank
        kind = kind_of(edit) or required(workspace.target(edit).source)
        try:
            kind.check(edit)
            kind.apply(edit, workspace)
        except (RecursionError, MemoryError):
            raise too_deep(edit.file or edit.args[0]) from None
    return workspace


def _differs(draft: Draft) -> bool:
    if draft.data == draft.before:
        return False
    # Each edit has been checked alone, but several may leave only the layout changed.
    if draft.literal or draft.changes == 1 or draft.before is None:
        return True
    language = language_in(draft.source)
    return not (language and language.same(draft.original, draft.source))


def _defect(draft: Draft) -> str | None:
    language = language_in(draft.original) or language_in(draft.source)
    return language.examine(draft) if language else None


def _sites(draft: Draft) -> list[tuple[int, Site]]:
    source = draft.original
    splices = [splice for splice in draft.splices if source.text[splice.start : splice.end] != splice.text]
    return [
        (rank, Site(draft.path, *source.position(start), *source.position(end), printable(text)))
        for start, end, text, rank in splices or [Splice(0, 0, "")]
    ]
