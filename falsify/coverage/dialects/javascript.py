"""JavaScript and TypeScript. The reporters tell `runtimes/hits.cjs` when each test starts and ends."""

import json
import re
from dataclasses import replace
from functools import partial
from itertools import pairwise
from pathlib import Path

from falsify.coverage.dialect import RUNTIMES, Dialect, runtime
from falsify.coverage.probes import Probes
from falsify.languages.grammars.grammar import kinds
from falsify.languages.grammars.tree import Node

_TYPES = kinds("ambient_declaration enum_declaration function_signature interface_declaration type_alias_declaration")
# These take effect before the first statement runs, or never.
_HOISTED = _TYPES | kinds("function_declaration generator_function_declaration import_statement empty_statement markup")
_VUE_MACRO = re.compile(r"(?:define(?:Props|Emits|Options|Model)|withDefaults)\b")
_LOADING, _LOADED = -1, -2


def _name(probes: Probes) -> str:
    """Each file has a function of its own, since scripts that are not modules share one scope."""
    return f"__falsify{probes.numbers.start}"


def _is_statement(node: Node) -> bool:
    if node.kind == "export_statement":
        exported = node.field("declaration", "value")
        return exported is not None and exported.kind not in _HOISTED
    return node.kind not in _HOISTED


def _is_static(node: Node) -> bool:
    """Vue's compiler moves the arguments of its macros out of the script, away from the probes' function."""
    is_macro = node.kind == "call_expression" and _VUE_MACRO.match(node.whole, node.start)
    return node.kind in _TYPES or bool(is_macro)


def _add_runtime(any_type: str, probes: Probes, root: Node, home: Path) -> None:
    """The function goes last, where it moves no line. It is hoisted."""
    name, paths = _name(probes), {"RUNTIME": RUNTIMES / "hits.cjs", "HOME": home}
    text = runtime("loader.js", NAME=name, ANY=any_type, **{key: json.dumps(str(path)) for key, path in paths.items()})
    if root.token("markup"):  # each script of a Vue or Svelte file has a scope of its own
        for part, following in pairwise(root.children):
            if part.kind != "markup" and following.kind == "markup":
                probes.insert(part.end, f"\n;{name}({probes.numbers[0]});\n{text}")
        return
    if first := next((part for part in root.parts if _is_statement(part) and part.text[0] not in "'\"#"), None):
        probes.insert(first.start, f"{name}({_LOADING}); ", is_outermost=True)
    probes.insert(root.end, f"\n;{name}({probes.numbers[0]}); {name}({_LOADED});\n{text}")


JAVASCRIPT = Dialect(
    hit=lambda probes, node, slot: f"{_name(probes)}({probes.numbers[slot]})",
    # TypeScript narrows types through `&&` and `||` with a literal, and not through a call or `?:`.
    condition="((§) && ({true} || true) || ({false} && false))",
    add_runtime=partial(_add_runtime, ""),
    functions=kinds(
        "arrow_function function_expression generator_function function_declaration generator_function_declaration "
        "method_definition"
    ),
    blocks=kinds("program statement_block"),
    is_statement=_is_statement,
    conditionals=kinds("if_statement ternary_expression while_statement do_statement for_statement"),
    cases=kinds("switch_case switch_default"),
    loops=kinds("for_in_statement"),
    expression_body="({hit}, §)",
    is_static=_is_static,
    runs_from_top=True,
    falls_through=True,
)
TYPESCRIPT = replace(JAVASCRIPT, add_runtime=partial(_add_runtime, ": any"))
