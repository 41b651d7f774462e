"""Go. Each file gets a runtime of its own, so that no package gains a file and build tags stay as they are."""

import json
import posixpath
import re
from pathlib import Path

from falsify.coverage.dialect import Dialect, Switching, runtime
from falsify.coverage.probes import Probes
from falsify.languages.grammars.grammar import kinds
from falsify.languages.grammars.tree import Node
from falsify.languages.grammars.variables import declared

_IMPORTS = ("os", "strconv", "sync", "sync/atomic", "syscall", "unsafe")
_FUNCTIONS = kinds("function_declaration method_declaration func_literal")
_TAKES_T = re.compile(r"\(\s*(?!_\s)(\w+)\s+\*testing\.[TF]\b")
_NOT_BUILT = re.compile(r"(^|/)(testdata|vendor)/")


def _name(probes: Probes) -> str:
    return f"falsify{probes.numbers.start}"


def _add_runtime(probes: Probes, root: Node, home: Path) -> None:
    imports = "".join(f'; import falsify_{posixpath.basename(path)} "{path}"' for path in _IMPORTS)
    probes.insert((root.token("package_clause") or root).end, imports)
    values = {"FIRST": probes.numbers.start, "COUNT": len(probes.numbers), "NAME": _name(probes)}
    probes.insert(root.end, "\n" + runtime("hits.go.txt", **values, HOME=json.dumps(str(home), ensure_ascii=False)))


def _mark_tests(probes: Probes, root: Node) -> bool:
    """A subtest that calls `Parallel` waits while its parent goes on, so in such a file only the parents are marked."""
    folder, found = json.dumps(posixpath.dirname(probes.source.path) or ".", ensure_ascii=False), False
    for node in root.walk():
        is_test = node.kind == "function_declaration" and node.parts[0].text.startswith(("Test", "Fuzz"))
        if is_test or (node.kind == "func_literal" and ".Parallel()" not in root.whole):
            parameters, body = node.field("parameters"), node.field("body")
            if body and parameters and len(parameters.parts) == 1 and (test := _TAKES_T.match(parameters.text)):
                probes.insert(body.start + 1, f" {_name(probes)}_test({folder}, {test[1]});")
                found = True
    return found


def _assigns_parameter(block: Node) -> bool:
    """At the top of a function, `n, err := f()` assigns to a parameter or result `err`. Further in, it hides that."""
    if not (block.parent and block.within in _FUNCTIONS):
        return False
    signature = set(re.findall(r"\w+", block.whole[block.parent.start : block.start]))
    return any(name.text in signature for statement in block.parts for name in declared(statement))


GO = Dialect(
    hit=lambda probes, node, slot: f"{_name(probes)}({slot})",
    # A comparison has no type of its own, so it suits a condition whose type is named.
    condition="((§) && {true} == true || {false} == false)",
    add_runtime=_add_runtime,
    functions=_FUNCTIONS,
    blocks=kinds("block"),
    is_statement=lambda node: node.kind != "empty_statement",
    conditionals=kinds("if_statement for_statement"),
    cases=kinds("expression_case type_case communication_case default_case"),
    is_static=lambda node: node.kind in ("const_declaration", "type_declaration"),
    mark_tests=_mark_tests,
    may_hold_tests=lambda path, read: path.endswith("_test.go") and not _NOT_BUILT.search(path),
    switching=Switching(
        is_on=lambda probes, node, slot: f"{_name(probes)}_on({slot})",
        statement="if {on} {{\n{new}\n}} else {{ § }}",
        condition="({on} == true && (\n{new}) ||\n{on} == false && (§))",
        shares_scope=_assigns_parameter,
    ),
)
