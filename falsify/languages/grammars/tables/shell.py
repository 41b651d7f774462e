"""Shell scripts. They take no structural edits, but their guards can be found and deleted as `text`."""

from collections.abc import Iterator, Set

from msgspec.structs import replace

from falsify.languages.candidate import Candidate
from falsify.languages.grammars.grammar import Grammar, kinds
from falsify.languages.grammars.language import TableLanguage
from falsify.languages.grammars.tree import Node
from falsify.languages.kinds import text
from falsify.languages.language import GuardSite
from falsify.languages.model import BadSnippet, Span
from falsify.languages.source import Source, load, unix
from falsify.model import Edit


class Shell(TableLanguage):
    def check(self, edit: Edit) -> None:
        fix = "Use a `text` edit: `falsify add FILE:LINE` writes one for a guard."
        raise BadSnippet(f"`{edit.kind}` does not work in a shell script. {fix}")

    def guards(self, source: Source) -> list[GuardSite]:
        found = []
        for condition, (start, end), new in _guards(self._root(source)):
            header = range(source.line_at(start), source.line_at(end) + 1)
            found.append(GuardSite(unix(condition), (start, end), header, (unix(source.text[start:end]), unix(new))))
        return found

    def generate(self, path: str, data: bytes, lines: Set[int] | None) -> list[Candidate]:
        source, found = load(path, data), []
        for guard in self.guards(source):
            edit = Edit("text", guard.text, path)
            spans = text.spans(edit, source)
            edit = replace(edit, occurrence=spans.index(guard.span) + 1 if len(spans) > 1 else None)
            if lines is None or not lines.isdisjoint(guard.header):
                start, end = map(source.position, guard.span)
                found.append(Candidate(path, guard.header[0], start, end, edit))
        return found


def _guards(root: Node) -> Iterator[tuple[str, Span, str]]:
    """Each guard's condition, the span to replace, and what replaces it."""
    for node in root.walk():
        if node.kind in ("if_statement", "elif_clause") and (then := node.token("then")):
            if tests := [part for part in node.parts if part.end <= then.start]:
                condition = node.whole[tests[0].start : tests[-1].end]
                yield condition, (node.start, tests[-1].end), f"{node.children[0].text} false"
        elif node.kind == "list" and len(node.children) == 3 and not _is_condition(node):
            test, operator, _ = node.children
            # After a command that does work, `&&` only goes on to the next step.
            if operator.kind == "||" or test.text.startswith(("[", "((", "test ")):
                yield test.text, node.span, f"{test.text} {operator.kind} true"


def _is_condition(node: Node) -> bool:
    body = node.parent and node.parent.token("then", "do_group")
    return node.within == "list" or bool(body and node.end <= body.start)


def _definition(node: Node) -> tuple[str, Node] | None:
    name = node.field("name") if node.kind == "function_definition" else None
    return (name.text, node) if name else None


SHELL = Shell(
    Grammar(
        name="Shell",
        parser="bash",
        blocks=kinds("program compound_statement do_group"),
        literals=kinds("string heredoc_body expansion"),
        definition=_definition,
        functions=kinds("function_definition"),
    )
)
