"""Rust. libtest runs each test in a thread that has the test's name, so a probe can tell whose hit it is."""

import json
from functools import partial
from pathlib import Path

from falsify.coverage.dialect import Dialect, Switching, runtime
from falsify.coverage.probes import Probes
from falsify.languages.grammars.grammar import kinds
from falsify.languages.grammars.tree import Node

_EITHER = "if {on} {{ {new} }} else {{ § }}"


def _module(probes: Probes) -> str:
    return f"falsify{probes.numbers.start}"


def _call(function: str, probes: Probes, node: Node, slot: int) -> str:
    depth = sum(each.kind == "mod_item" for each in node.ancestors())
    return f"{'super::' * depth}{_module(probes)}::{function}({slot})"


def _add_runtime(probes: Probes, root: Node, home: Path) -> None:
    values = {"FIRST": probes.numbers.start, "COUNT": len(probes.numbers), "NAME": _module(probes)}
    probes.insert(root.end, "\n" + runtime("hits.rs", **values, HOME=json.dumps(str(home), ensure_ascii=False)))


def _is_static(node: Node) -> bool:
    modifiers = node.token("function_modifiers")
    return node.kind in ("const_block", "macro_definition") or bool(modifiers and modifiers.token("const"))


RUST = Dialect(
    hit=partial(_call, "hit"),
    condition="match § {{ true => {{ {true}; true }} false => {{ {false}; false }} }}",
    add_runtime=_add_runtime,
    functions=kinds("function_item closure_expression"),
    blocks=kinds("block"),
    is_statement=lambda node: node.kind not in ("label", "empty_statement") and not node.kind.endswith("_item"),
    conditionals=kinds("if_expression while_expression"),
    cases=kinds("match_arm"),
    is_static=_is_static,
    is_constant=lambda node: node.kind.endswith("_item") or node.kind in ("array_type", "type_arguments"),
    # A macro may do anything with its tokens.
    is_verbatim=lambda node: node.kind == "macro_invocation",
    switching=Switching(partial(_call, "on"), _EITHER, _EITHER, keeps_lines=True),
)
