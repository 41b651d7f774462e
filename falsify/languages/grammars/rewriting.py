"""The text that each kind of edit writes.

Code that must no longer run is switched off and left in place wherever taking it out could leave a variable, a
parameter, a function or an import unused, since that fails many builds.
"""

import re
from collections.abc import Iterator, Sequence

from falsify.languages.candidate import OTHER_VALUES
from falsify.languages.choosing import refusal, unchanged
from falsify.languages.grammars import defs, finding, snippets, windows
from falsify.languages.grammars.grammar import NO_VALUE, Grammar
from falsify.languages.grammars.snippets import Run, Snippet
from falsify.languages.grammars.tree import LOGICAL, Node, inside, outermost, parse
from falsify.languages.source import Source
from falsify.languages.splices import Splice, spliced
from falsify.model import Edit

COMPARISONS = {"<": "<=", "<=": "<", ">": ">=", ">=": ">", "==": "!=", "!=": "==", "===": "!==", "!==": "==="}
"""Each comparison, with the one that a generated mutant puts in its place."""


def rewrite(grammar: Grammar, edit: Edit, source: Source, run: Run) -> Splice:
    """The change of one match."""
    if edit.kind == "delete_guard":
        guard = finding.guard_on(grammar, run[0])
        assert guard
        return grammar.skip_binding(guard) or Splice(*run[0].span, fixed(grammar, run[0].text, guard.is_filter))
    if edit.kind == "delete":
        spellings = _deletions(grammar, source, run)
    else:
        new = replacement(grammar, edit)
        if any([node.shape for node in run] == [node.shape for node in each] for each in new.readings):
            raise unchanged(edit, "the code has the same syntax tree with it as without")
        spellings = _replacements(grammar, source, run, new)
    return _first_sound(grammar, edit, source, run, list(spellings))


def replacement(grammar: Grammar, edit: Edit) -> Snippet:
    wanted = "a name" if edit.kind == "reroute" else ""
    return snippets.required(grammar, f"{edit.kind}.to", edit.args[1], wild=False, expression=wanted)


def fixed(grammar: Grammar, condition: str, value: bool) -> str:
    """An expression that has this value, and still mentions the condition."""
    return (grammar.always if value else grammar.never).format(
        condition=condition, true=grammar.true, false=grammar.false
    )


def without_dead_guards(grammar: Grammar, text: str) -> str:
    """The text without each `if false && ... { ... }` that is a whole statement and has no `else`."""
    dead: list[Splice] = []
    for condition, owner, _ in finding.guards(grammar, list(parse(grammar, text).walk())):
        is_off = condition.operator == "&&" and condition.children[0].text == grammar.false
        is_plain = re.fullmatch(r"if[\s(]*", text[owner.start : condition.start]) and not owner.field("alternative")
        if (
            is_off
            and is_plain
            and outermost(owner).within in grammar.blocks
            and not (dead and owner.start < dead[-1].end)
        ):
            dead.append(Splice(*owner.span, ""))
    return spliced(text, dead)


Spelling = tuple[Splice, bool]
"""A way to write an edit, and whether its text must come out as one node."""


def _first_sound(grammar: Grammar, edit: Edit, source: Source, run: Run, spellings: Sequence[Spelling]) -> Splice:
    """The first spelling that parses, and does not run into the code around it.

    If none parses, the edit is not valid code: the first is taken, and the mutant is reported as unviable.
    """
    parses = False
    for splice, is_one in spellings:
        root, shift, (first, last), has_new_errors = windows.after(grammar, source.text, [splice])
        if has_new_errors:
            continue
        parses, start = True, splice.start - shift
        starts = {node.start + shift for node in root.walk() if finding.is_statement(grammar, node)}
        following = outermost(run[-1]).sibling(1)
        neighbours = [node.start for node in run[0].ancestors() if finding.is_statement(grammar, node)][:1] * is_one
        if following and following.is_named and finding.is_statement(grammar, following):
            neighbours.append(following.start + splice.growth)
        stands_apart = all(each in starts for each in neighbours if first <= each < last)
        if stands_apart and (not is_one or len(inside(root, start, start + len(splice.text))) == 1):
            return splice
    if not parses:
        return spellings[0][0]
    line = source.line_at(run[0].start)
    raise refusal(edit, excerpt=source.listing(line, line))


def _in_place_of(grammar: Grammar, old: Node, new: Node, code: str) -> Iterator[Spelling]:
    """An expression, with parentheses if precedence needs them or a compiler would ask for them."""
    outer, inner = old.parent.operator if old.parent else "", new.operator
    mixes_operators = outer and inner and outer != inner and not (outer in LOGICAL and inner in COMPARISONS)
    # The parser takes `a as u8.len()` and `a as u8 < b`, which Rust's compiler does not.
    is_open_cast = new.kind == "type_cast_expression" and old.within.endswith("_expression") and not old.sibling(-1)
    # A shell reads `&&` and `||` from left to right, so the start of a list needs no brackets.
    starts_list = old.within == "list" and not old.sibling(-1)
    if starts_list or not (mixes_operators or is_open_cast):
        yield Splice(*old.span, code), True
    yield Splice(*old.span, grammar.group.format(code)), True


def _replacements(grammar: Grammar, source: Source, run: Run, new: Snippet) -> Iterator[Spelling]:
    code = new.text.replace("\n", source.newline)
    first, last = outermost(run[0]), outermost(run[-1])
    if run[0].kind in finding.SHORTHANDS or run[0].within in finding.SHORTHANDS:
        yield Splice(*run[0].span, f"{run[0].text}: {code}"), True
    elif run[0].within == "jsx_opening_element" and run[0].kind != "jsx_attribute":
        element = list(run[0].ancestors())[1]
        middle = source.text[run[0].end : element.children[-1].start]
        yield Splice(run[0].start, element.end, f"{code}{middle}</{code}>"), False
    elif len(run) == 1 and new.expression and not run[0].kind.endswith(("_statement", "declaration")):
        yield from _in_place_of(grammar, run[0], new.expression, code)
    if not finding.is_statement(grammar, first):
        yield Splice(*finding.span_of(run), code), False
        return
    ends = [";", ""] if last.text.endswith(";") and not code.endswith("}") else ["", ";"]
    for text in [code] if code.endswith(";") else [code + end for end in ends]:
        # Without braces, only the first statement would belong to an `if`, and a new `if` could take its `else`.
        is_clause = first.parent and first in (first.parent.field("initializer"), first.parent.field("update"))
        is_alone = first.within in grammar.blocks or is_clause or not first.kind.endswith("_statement")
        yield Splice(first.start, last.end, text if is_alone else f"{{ {text} }}"), False


def _deletions(grammar: Grammar, source: Source, run: Run) -> Iterator[Spelling]:
    first, last = outermost(run[0]), outermost(run[-1])
    if finding.is_operand(first) and (parent := first.parent):
        if grammar.needs_uses:
            yield Splice(*first.span, f"({fixed(grammar, first.bare.text, parent.operator == '&&')})"), True
        else:
            other = next(part for part in parent.parts if part is not first).bare
            yield from _in_place_of(grammar, parent, other, other.text)
    elif first.within in finding.LISTS:
        yield _without_items(source, first, last), False
    else:
        start, end = first.start, last.end
        is_alone = first.within in grammar.blocks or first.kind in defs.ATTRIBUTES
        if first.kind in grammar.cases:
            yield _removal(source, start, end), False
        elif grammar.empty_statement:
            yield Splice(start, end, grammar.empty_statement), False
        elif grammar.needs_uses and all(map(_can_be_switched_off, map(outermost, run))):
            code = grammar.if_.format(grammar.false, source.text[start:end])
            yield Splice(start, end, code if is_alone else f"{{ {code} }}"), False
        elif is_alone:
            yield _removal(source, start, end), False
            yield Splice(start, end, ";"), False
        else:
            yield Splice(start, end, "{}"), False


def _can_be_switched_off(statement: Node) -> bool:
    """Whether it uses a name, and declares none that a block around it would hide."""
    is_plain = statement.kind.endswith("_statement") and not statement.kind.startswith(("case", "labeled"))
    return is_plain and any(node.kind.endswith("identifier") for node in statement.walk())


def _without_items(source: Source, first: Node, last: Node) -> Splice:
    before, after = first.sibling(-1), last.sibling(1)
    is_tuple = first.within == "tuple_expression"
    if after and after.kind == ",":
        following = after.sibling(1)
        if not (following and following.is_named):
            return _removal(source, first.start, after.end)
        # A tuple of one item needs a comma.
        if first.parent and is_tuple and first.parent.children[-2] is following:
            return Splice(first.start, following.end, f"{following.text},")
        return Splice(first.start, following.start, "")
    return Splice(before.start if before and before.kind == "," and not is_tuple else first.start, last.end, "")


def _removal(source: Source, start: int, end: int) -> Splice:
    """Takes out a span, and its lines too if they hold nothing else."""
    line_end = source.line_start(source.line_at(end) + 1)
    if source.before(start).strip() or source.text[end:line_end].strip():
        return Splice(start, end, "")
    return Splice(start - len(source.before(start)), line_end, "")


def stub(grammar: Grammar, edit: Edit, source: Source, function: Node) -> list[Splice]:
    """Makes a function return before the rest of its body."""
    body, value = function.field("body"), edit.args[0].strip().replace("\n", source.newline)
    assert body
    if only_returns(grammar, function, value):
        raise unchanged(edit, "the function does only that already")
    early = grammar.if_.format(grammar.true, "return;" if value in ("", NO_VALUE) else f"return {value};")
    if body.kind not in grammar.blocks:
        return [Splice(*body.span, f"{{ {early} return {body.text}; }}")]
    opening, closing = body.start + 1, body.end - 1
    if grammar.declares_first and body.token("declaration"):
        return [Splice(opening, opening, f" {early} {{"), Splice(closing, closing, "} ")]
    return [Splice(opening, opening, f" {early}")]


def stub_value(grammar: Grammar, function: Node) -> str:
    """A value of the right kind with which a stub changes the function. Empty if none is known."""
    value = grammar.stub_value(function) or ""
    return OTHER_VALUES.get(value, "") if only_returns(grammar, function, value) else value


def only_returns(grammar: Grammar, function: Node, value: str) -> bool:
    """Whether a stub with this value would leave the function as it is."""
    body = function.field("body")
    assert body
    code = "".join(node.text for node in defs.statements(grammar, body)).removeprefix("return").rstrip(";")
    return code.split() == ([] if value == NO_VALUE else value.split())
