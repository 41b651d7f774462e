"""Shell scripts."""

import re
from collections.abc import Iterator

from falsify.languages.grammars.grammar import Grammar, Guard, Label, kinds
from falsify.languages.grammars.labels import among_several
from falsify.languages.grammars.language import TableLanguage
from falsify.languages.grammars.tree import Node

_TESTS = re.compile(r"[\[!]|\(\(|test\s")
_STOPS = re.compile(r"(?:^|[\s;{(])(?:exit|return|break|continue|die|fail|fatal|abort|usage)\b")
_BODY_AFTER = {"if_statement": "then", "elif_clause": "then", "else_clause": "else", "case_item": ")"}
_BODY_ENDS = ("elif_clause", "else_clause", "fi", ";;", ";&", ";;&")


def _guard(node: Node) -> Guard | None:
    """An `if` or `elif`, `cmd || die`, or `cmd && { ...; exit 1; }`."""
    if node.kind in ("if_statement", "elif_clause") and (then := node.token("then")):
        tests = [part for part in node.parts if part.end <= then.start]
        return Guard(tests[-1], node) if tests else None
    if node.kind != "list" or len(node.children) != 3 or _is_condition(node):
        return None
    test, operator, action = node.children
    # After a command that does work, `&&` may only go on to the next step.
    if operator.kind == "||":
        return None if action.text in ("true", ":") else Guard(test, node, is_filter=True)
    return Guard(test, node) if _TESTS.match(test.text) or _STOPS.search(action.text) else None


def _is_condition(node: Node) -> bool:
    body = node.parent and node.parent.token("then", "do_group")
    return node.within == "list" or bool(body and node.end <= body.start)


def _definition(node: Node) -> tuple[str, Node] | None:
    name = node.field("name") if node.kind == "function_definition" else None
    return (name.text, node) if name else None


def _labels(arm: Node) -> Iterator[Label]:
    patterns = arm.fields("value")
    yield from among_several(patterns)
    if len(patterns) == 1 and arm.token("block"):
        yield Label(patterns[0], None)


def _options(command: Node) -> list[Node]:
    """Without any other word, the rest of a command would mean something else."""
    is_builtin = command.children[0].text in ("set", "shopt", "test", "[")
    return [] if is_builtin else [each for each in command.fields("argument") if re.match(r"--?\w", each.text)]


def _make_plainer(text: str) -> str:
    """The parser trips over `for arg do`, and over a lone sign that is compared, as in `[ "$1" = - ]`."""
    text = re.sub(r"(\bfor +\w+) (?= *do\b)", r"\1;", text)
    return re.sub(r"(?<== )[-~+](?=\s)", "_", text)


def _reshape(node: Node) -> None:
    if node.kind == "redirected_statement" and (chain := node.children[0]).kind == "list":
        # The parser gives the redirection in `a || b >&2` to the whole list, and the shell gives it to `b`.
        *before, last = chain.children
        redirected = Node(node.kind, last.start, node.children[-1].end, node.whole).adopt([last, *node.children[1:]])
        node.kind = "list"
        node.adopt([*before, redirected])
    elif opener := node.token(_BODY_AFTER.get(node.kind, "")):
        # The parser has no node for the commands of a branch.
        start = node.children.index(opener) + 1
        end = next((at for at, child in enumerate(node.children) if at >= start and child.kind in _BODY_ENDS), None)
        if body := node.children[start:end]:
            block = Node("block", body[0].start, body[-1].end, node.whole).adopt(body)
            node.adopt([*node.children[:start], block, *(node.children[end:] if end else ())])


SHELL = TableLanguage(
    Grammar(
        name="Shell",
        parser="bash",
        blocks=kinds("program compound_statement subshell do_group block"),
        cases=kinds("case_item"),
        literals=kinds("string heredoc_body expansion"),
        definition=_definition,
        functions=kinds("function_definition"),
        expressions=("§\n", "[[ § ]]\n"),
        statements=("§\n", "case x in\n§\nesac\n", "command §\n"),
        branches=kinds("if_statement"),
        other_guard=_guard,
        drop_labels=_labels,
        optional_members=_options,
        platform_test=r"\buname\b|\b(?:OSTYPE|MSYSTEM|BASH_VERSINFO)\b",
        # The command still runs, since it may do work as well as decide.
        always="{condition} || true",
        never="{condition} && false",
        if_="if {}; then {} fi;",
        group="{{ {}; }}",
        empty_statement=":",
        stub_value=lambda function: "0",
        reshape=_reshape,
        make_plainer=_make_plainer,
    )
)
