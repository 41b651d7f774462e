"""Saying what no test notices about a missed mutant, and which test would."""

from falsify.commands.prove import naming
from falsify.commands.prove.mutants import Planned
from falsify.commands.prove.naming import shown
from falsify.commands.prove.subproject import SubProject
from falsify.model.receipt import Row, Survival
from falsify.model.words import code, describe_change, plural

_PARTS = {"operand": "The operand", "statement": "The statement", "case": "The case", "decorator": "The decorator"}


def explain(row: Row, planned: Planned, sub: SubProject) -> None:
    """Fill in a survivor's `survival`, `cause` and `fix`."""
    name = code(planned.scope or planned.path)
    row.survival = _survival(planned, sub)
    row.cause_code, row.excerpt = row.survival or "survived", ""
    if planned.path in sub.unloaded:
        row.cause, row.fix = f"No test loads {code(planned.path)}.", f"Add a test of {name}."
    elif row.survival == "not-reached" and planned.kind == "stub":
        row.cause, row.fix = f"No test calls {name}.", f"Add a test that calls {name}."
    elif row.survival == "not-reached":
        sentence = _unnoticed(planned)
        row.cause = f"No test runs this code, so {sentence[0].lower()}{sentence[1:]}"
        row.fix = f"Add a test of {name} that reaches line {planned.line}."
    else:
        row.cause, row.fix = _unnoticed(planned), _missing_test(planned, name, row.survival)


def _survival(planned: Planned, sub: SubProject) -> Survival | None:
    tests = sub.tests_reaching(planned.path, planned.span)
    if not tests:
        return None if tests is None else "not-reached"
    branch = sub.coverage.branch_at(planned.path, *planned.span) if planned.span else None
    return "never-true" if planned.kind == "never-true" and branch and branch.true == frozenset() else "unnoticed"


def _unnoticed(planned: Planned) -> str:
    text = shown(planned.text.partition(":\n")[0])
    if planned.kind == "never-true":
        return f"The guard {text} can be deleted."
    if planned.kind == "always-true":
        return f"The condition {text} can be always true."
    if planned.kind == "stub":
        return f"The body of {code(planned.scope)} can be replaced by {code(f'return {planned.edits[0].args[0]}')}."
    if planned.kind == "lines":
        return f"The line {text} can go back to what it was."
    if planned.kind != "undo":
        return f"{_PARTS.get(planned.kind, 'The argument')} {text} can be dropped."
    return _undone(planned) if planned.hunks else f"The file {code(planned.path)} can be put back."


def _undone(planned: Planned) -> str:
    hunk, others = planned.hunks[0], len(planned.undone) - 1
    now, then, has_more = naming.first_difference(hunk)
    together = f", with {plural(others, 'other edit')}" if others else ""
    if hunk.role == "removed":
        return f"The removed {code(hunk.old[0].name)} can be put back{together}."
    if inserted := naming.insertion(hunk):
        return f"The new {shown(inserted)} can be left out{together}."
    if now == then:
        return f"The line {shown(now)} can move back{together}."
    new_lines, old_lines, _ = naming.first_changed_lines(hunk)
    is_one_statement = len(hunk.old) == len(hunk.new) == 1 and not (hunk.old[0].blocks or hunk.new[0].blocks)
    if now and then and (new_lines[1:] or old_lines[1:]) and not is_one_statement:  # unreadable on one line
        subject = f"The code {shown(new_lines[0])}{', with the lines after it,' if new_lines[1:] else ''}"
        was = f"the {len(old_lines)} lines that it replaced" if old_lines[1:] else shown(then)
        return f"{subject} can go back to {was}{together}."
    if now and then:
        changed = describe_change(now, then).replace(" → ", " can go back to ", 1)
        return f"The code {changed}{', like the lines after it' if has_more else ''}{together}."
    return (
        f"The new {shown(now)} can be left out{together}."
        if now
        else f"The removed {shown(then)} can be put back{together}."
    )


def _missing_test(planned: Planned, name: str, survival: Survival | None) -> str:
    text = shown(planned.text)
    if planned.kind == "never-true":
        is_run = survival == "unnoticed"
        return (
            f"Assert on what {name} does when {text} is true."
            if is_run
            else f"Add a test of {name} in which {text} is true."
        )
    if planned.kind == "always-true":
        return f"Test what {name} does when {text} is false."
    if planned.kind == "operand":
        return f"Add a test of {name} in which {text} alone decides the condition."
    if planned.kind == "stub":
        return f"Assert on what {name} returns or does."
    if planned.kind in ("undo", "lines"):
        return f"Add a test of {name} that fails on the old code."
    return f"Add a test of {name} that fails without it."
