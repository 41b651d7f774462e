"""Telling a condition that was reworded from one that has lost a part."""

import re
from collections.abc import Iterator
from itertools import groupby

from falsify.changes import similarity
from falsify.changes.similarity import Words
from falsify.drift.units import Unit

_OR = ("or", "||")
_JOINERS = (*_OR, "and", "&&")
_ORDERINGS = ("<", "<=", ">", ">=")
_COMPARISONS = (*_ORDERINGS, "==", "===", "!=", "!==", "is")
_CLOSE = 0.6


def parts(condition: Words) -> list[Words]:
    """What a condition tests: its operands, each link of `a < b < c`, and each value of `x in (1, 2)`."""
    operands = (tuple(run) for is_joiner, run in groupby(condition, _JOINERS.__contains__) if not is_joiner)
    return [part for operand in operands for part in _split(operand)]


def _split(operand: Words) -> Iterator[Words]:
    signs = [at for at, word in enumerate(operand) if word in _ORDERINGS]
    split = operand.index("in") + 1 if "in" in operand else len(operand)
    subject, values = operand[:split], operand[split:]
    if len(signs) == 2:
        yield from (operand[: signs[1]], operand[signs[0] + 1 :])
    elif values and all(map(_is_literal, values)):
        yield from ((*subject, value) for value in values)
    else:
        yield operand


def dropped(old: Words, new: Words) -> list[Words]:
    """The parts of the `old` condition that the `new` one has neither as they were nor in other words."""
    had, has = parts(old), parts(new)
    missing = [part for part in had if part not in has]
    if len(had) == 1:
        return []  # the whole condition was reworded, and only its tests can tell whether it means the same
    for added in (part for part in has if part not in had):
        related = [part for part in missing if similarity.names(part) & similarity.names(added)]
        closest = max(related, key=lambda part: similarity.ratio(part, added), default=None)
        if closest and not _may_stand_for_several(added, closest):
            related = [part for part in related if part is closest or _values(part) <= _values(added)]
        missing = [part for part in missing if part not in related]
    return missing


def _may_stand_for_several(added: Words, closest: Words) -> bool:
    """Whether a new part may sum up several old ones, as `not name`, `is_valid(name)` and `name in NAMES` do."""
    if any(word in _COMPARISONS or _is_literal(word) for word in added):
        return False
    return "in" in added or similarity.ratio(closest, added) < _CLOSE


def is_disjunction(condition: Words) -> bool:
    """Whether each operand sets the guard off by itself."""
    return {word for word in condition if word in _JOINERS} <= set(_OR)


def guards_with_part(part: Words, old: Unit, new: Unit) -> list[Unit] | None:
    """The guards that took over a part of `old`, which `new` lacks. None if the part is nowhere.

    It is looked for in the def of `new`, and in the new defs that this calls. The list is empty if the part is now
    in a plain statement. Code that had the part before does not count.
    """
    before, after = old.file.scopes("statement"), new.file.scopes("statement")
    called = similarity.names(after[new.scope])
    helpers = [scope for scope in after if scope not in before and scope.rpartition(".")[2] in called]
    scopes = dict.fromkeys([new.scope, *helpers])
    changes = similarity.renames(before[old.scope], after[new.scope])
    old_code = similarity.renamed(before[old.scope], changes)
    sought = part if _count(part, old_code) else part[-1:]  # one value of a list
    if sum(_count(sought, after[scope]) for scope in scopes) < max(1, _count(sought, old_code)):
        return None
    known = {similarity.renamed(guard.words, changes) for guard in old.file.units("guard", old.scope)}
    guards = (guard for scope in scopes for guard in new.file.units("guard", scope))
    return [guard for guard in guards if part in parts(guard.words) and guard.words not in known]


def _count(part: Words, code: Words) -> int:
    """How often some code has the part, or its negation."""
    part, code = similarity.without_negations(part), similarity.without_negations(code)
    return sum(code[at : at + len(part)] == part for at in range(len(code)))


def _is_literal(word: str) -> bool:
    return re.match(r'["\d]', word) is not None


def _values(part: Words) -> set[str]:
    return similarity.names(part) | set(filter(_is_literal, part))
