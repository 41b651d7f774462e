"""C and C++, with the cases of doctest, Catch2 and GoogleTest."""

import re
from pathlib import Path

from falsify.coverage.dialect import Dialect, Switching
from falsify.coverage.probes import Probes
from falsify.languages.grammars.grammar import kinds
from falsify.languages.grammars.tree import Node

_STRING = r'"(?:[^"\\\n]|\\.)*"'
_TEST = re.compile(
    rf"""^[ \t]* (?: TEST(?:_F)? \s*\(\s* (?P<suite>\w+) \s*,\s* (?P<name>\w+)
                   | (?:DOCTEST_|CATCH_)?TEST_CASE(?:_METHOD|_FIXTURE)? \s*\(\s* (?:[\w:]+\s*,\s*)? (?P<title>{_STRING})
                     (?:\s*,\s*{_STRING})? )
         \s*\)\s*\{{""",
    re.MULTILINE | re.VERBOSE,
)
_CONSTANT = kinds(
    "array_declarator decltype enum_specifier sizeof_expression static_assert_declaration template_argument_list"
)


def _add_runtime(probes: Probes, root: Node, home: Path) -> None:
    """`#line` puts the line numbers back. A byte order mark has to stay first."""
    start = int(root.whole.startswith("\ufeff"))
    probes.insert(start, f'#include "{home}/hits.h"\n#line 1\n', is_outermost=True)


def _mark_tests(probes: Probes, root: Node) -> bool:
    tests = list(_TEST.finditer(root.whole))
    for test in tests:
        title = test["title"] or f'"{test["suite"]}.{test["name"]}"'
        probes.insert(test.end(), f" FALSIFY_TEST({title});", is_outermost=True)
    return bool(tests)


def _has_word(node: Node, *words: str) -> bool:
    return any(child.text in words for child in node.children if child.kind.endswith(("qualifier", "specifier")))


def _is_static(node: Node) -> bool:
    """A macro such as `LIB_CONSTEXPR` counts too. The compiler would refuse its probes, at the cost of a build."""
    body = node.field("body") if node.kind == "function_definition" else None
    head = node.whole[node.whole.rfind("\n", 0, node.start) + 1 : body.start] if body else ""
    return _has_word(node, "constexpr", "consteval", "constinit") or "CONSTEXPR" in head


C = Dialect(
    hit=lambda probes, node, slot: f"falsify_hit({probes.numbers[slot]})",
    condition="((§) ? ({true}, 1) : ({false}, 0))",
    add_runtime=_add_runtime,
    functions=kinds("function_definition lambda_expression"),
    blocks=kinds("compound_statement preproc_if preproc_ifdef preproc_elif preproc_else"),
    is_statement=lambda node: node.kind.endswith("_statement") or node.kind in ("declaration", "for_range_loop"),
    conditionals=kinds("if_statement conditional_expression while_statement do_statement for_statement"),
    cases=kinds("case_statement"),
    loops=kinds("for_range_loop"),
    is_static=_is_static,
    is_constant=lambda node: node.kind in _CONSTANT or (node.kind == "declaration" and _has_word(node, "static")),
    falls_through=True,
    mark_tests=_mark_tests,
    may_hold_tests=lambda path, read: path.endswith((".cc", ".cpp", ".cxx")) and b"TEST" in read(),
    switching=Switching(
        is_on=lambda probes, node, slot: f"falsify_on({probes.numbers[slot]})",
        statement="if ({on}) {{\n{new}\n}} else {{ § }}",
        condition="({on} ? !!(\n{new}\n) : !!(§))",
    ),
)
