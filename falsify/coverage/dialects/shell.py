"""Shell scripts. A probe keeps `$?` as it was, and `&& :` keeps that status from setting off `set -e`."""

import re
import shlex
from pathlib import Path

from falsify.coverage.dialect import Dialect
from falsify.coverage.probes import Probes
from falsify.languages.grammars.grammar import kinds
from falsify.languages.grammars.tree import Node

_COMMANDS = kinds(
    "command pipeline list subshell variable_assignment variable_assignments declaration_command unset_command "
    "test_command negated_command"
)
# With these, a function may run in another shell, which does not have the probes' function.
_HANDS_ON = re.compile(r"\b(?:export|declare|typeset) +-\w*f")


def _hit(probes: Probes, node: Node, slot: int) -> str:
    return f"falsify_hit {probes.numbers[slot]} && :"


def _add_runtime(probes: Probes, root: Node, home: Path) -> None:
    """It logs every hit, however often it comes, and says so with an `x`."""
    log = shlex.quote(f"{home}/hits")
    function = f'falsify_hit() {{ set -- "$?" "$1"; printf "%s x \\n%s h %s\\n" $$ $$ "$2" >>{log}; return "$1"; }}'
    if root.parts:
        probes.insert(root.parts[0].start, f"{function}; {_hit(probes, root, 0)}; ", is_outermost=True)


def _is_statement(node: Node) -> bool:
    return (node.kind in _COMMANDS or node.kind.endswith("_statement")) and "PIPESTATUS" not in node.text


def _is_constant(node: Node) -> bool:
    """Arithmetic is no list of commands. Nothing can go around a condition whose here-document ends on a later line."""
    then = node.token("then")
    tested = node.whole[node.start : then.start] if then else node.text if node.kind == "list" else ""
    return bool(node.token("((")) or "<<" in tested.replace("<<<", "")


SHELL = Dialect(
    hit=_hit,
    condition="if §; then {true}; else {false}; fi",
    add_runtime=_add_runtime,
    functions=kinds("function_definition"),
    blocks=kinds("program compound_statement subshell do_group block"),
    is_statement=_is_statement,
    expression_body="{{ {hit}; §; }}",
    is_static=lambda node: node.kind == "function_definition" and _HANDS_ON.search(node.whole),
    is_constant=_is_constant,
    runs_from_top=True,
)
