"""Merging the receipts of one tree."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TypeVar

import msgspec

from falsify.model.errors import FalsifyError
from falsify.model.receipt import Gate, NewTest, Receipt, Row
from falsify.model.stored import inputs_digest
from falsify.model.words import code
from falsify.report.rows import place

_T = TypeVar("_T")
_Named = Sequence[tuple[str, Receipt]]
_SAME_TREE = "Run every part on the same checkout, and keep other new files in `reports/` or outside the project."


def merge(receipts: Sequence[Receipt], names: Sequence[str] = ()) -> Receipt:
    """One receipt for all the shards of a run, or for several runs on one tree. Errors call them by `names`."""
    if not receipts:
        raise FalsifyError("There are no receipts to merge.")
    names = names or [f"receipt {number}" for number in range(1, len(receipts) + 1)]
    named = sorted(zip(names, receipts, strict=True), key=lambda pair: pair[1].shard.index if pair[1].shard else 0)
    parts = [receipt for _, receipt in named]
    _check_same_tree(named)
    inputs = _union([(name, receipt.inputs) for name, receipt in named])
    sources = _union([(name, receipt.sources) for name, receipt in named])
    _check_shards(named)
    rows = _rows(named)
    if len(parts) == 1 and parts[0].shard is None:
        return parts[0]
    judged = {row.id for row in rows}
    pending = [name for name in dict.fromkeys(name for part in parts for name in part.pending) if name not in judged]
    patches = _distinct([part.patch] for part in parts if part.patch)
    return msgspec.structs.replace(
        parts[0],
        dirty=any(part.dirty for part in parts),
        mutants=rows,
        complete=all(part.complete for part in parts),
        pending=pending,
        gates=_gates(parts),
        shard=None,
        covers_all=any(part.covers_all for part in parts),
        carried=sorted({path for part in parts for path in part.carried}),
        command=_command(parts, [*(row.id for row in rows), *pending]),
        versions={tool: ", ".join(all) for tool, all in _grouped(_versions(part) for part in parts).items()},
        created=max(part.created for part in parts),
        seconds=sum(part.seconds for part in parts),
        inputs_digest=inputs_digest(inputs),
        inputs=inputs,
        input_sets=_grouped(part.input_sets for part in parts),
        sources=sources,
        tests=_new_tests(parts),
        already_red=sorted({test for part in parts for test in part.already_red}),
        unjudged=_distinct(part.unjudged for part in parts),
        suites=_grouped(part.suites for part in parts),
        protection=", ".join(_distinct([part.protection] for part in parts if part.protection)),
        notes=_distinct(part.notes for part in parts),
        saved=_distinct(part.saved for part in parts),
        out_of_time=any(part.out_of_time for part in parts) and all(p.complete or p.out_of_time for p in parts),
        unloaded=_distinct(part.unloaded for part in parts),
        patch=patches[0] if len(patches) == 1 else "",  # several may not apply together, and each row has its test
        cases={case: function for part in parts for case, function in part.cases.items()},
    )


def _check_same_tree(named: _Named) -> None:
    first_name, first = named[0]
    for name, other in named[1:]:
        both = f"{first_name} and {name}"
        if first.kind != other.kind:
            raise FalsifyError(
                f"{both} are from different commands, `{first.kind}` and `{other.kind}`. Report each on its own."
            )
        if first.commit != other.commit:
            commits = " and ".join(code(part.commit[:12]) if part.commit else "none" for part in (first, other))
            raise FalsifyError(f"{both} are from different trees: their commits are {commits}. {_SAME_TREE}")
        if first.prefix != other.prefix:
            folders = " and ".join(code(part.prefix or "./") for part in (first, other))
            raise FalsifyError(f"{both} are from different trees: the projects in {folders}. Report each on its own.")
        if first.tree != other.tree or first.configuration != other.configuration:
            _union([(first_name, first.inputs), (name, other.inputs)])  # names the file, if both rest on it
            raise FalsifyError(f"{both} are from different trees: their working files differ. {_SAME_TREE}")
        if (first.base and first.base.commit) != (other.base and other.base.commit):
            bases = " and ".join(code(part.base.commit[:12]) if part.base else "none" for part in (first, other))
            raise FalsifyError(f"{both} have different bases: {bases}. Give every part the same base commit.")


def _union(named: Sequence[tuple[str, Mapping[str, _T]]]) -> dict[str, _T]:
    found: dict[str, tuple[str, _T]] = {}
    for name, files in named:
        for path, content in files.items():
            first, known = found.setdefault(path, (name, content))
            if known != content:
                raise FalsifyError(f"{first} and {name} are from different trees: {code(path)} differs. {_SAME_TREE}")
    return {path: found[path][1] for path in sorted(found)}


def _check_shards(named: _Named) -> None:
    shards = [(name, receipt.shard) for name, receipt in named if receipt.shard]
    if not shards:
        return
    first_name, first = shards[0]
    if len(shards) < len(named):
        raise FalsifyError(f"{first_name} is a shard, and {named[0][0]} is not. Give only the shards of one run.")
    seen: dict[int, str] = {}
    for name, shard in shards:
        both = f"{first_name} and {name}"
        if shard.count != first.count:
            raise FalsifyError(
                f"{both} are from different splits, into {first.count} and {shard.count} shards. "
                "Give only the shards of one run."
            )
        if shard.selection != first.selection:
            raise FalsifyError(
                f"{both} are shards of different selections of mutants. Give every shard the same ids and `--since`."
            )
        if shard.index in seen:
            raise FalsifyError(
                f"Shard {shard.index}/{shard.count} is given twice, as {seen[shard.index]} and {name}. Leave one out."
            )
        seen[shard.index] = name
    if absent := first.count - len(seen):
        indexes = [index for index in range(1, min(first.count, len(seen) + 10) + 1) if index not in seen][:10]
        listed = ", ".join(f"{index}/{first.count}" for index in indexes)
        listed += f" and {absent - len(indexes)} more" if absent > len(indexes) else ""
        raise FalsifyError(
            f"Missing shard{'s' if absent > 1 else ''} {listed}. Give the receipt of every shard; "
            f"`falsify {named[0][1].kind} --shard {indexes[0]}/{first.count}` makes that one."
        )


def _rows(named: _Named) -> list[Row]:
    found: dict[str, tuple[str, Row]] = {}
    for name, receipt in named:
        for row in receipt.mutants:
            first, known = found.setdefault(row.id, (name, row))
            if _result(known) != _result(row):
                raise FalsifyError(
                    f"{code(row.id)} has two results: {known.verdict} in {first}, and "
                    f"{'a different ' if known.verdict == row.verdict else ''}{row.verdict} in {name}. "
                    "Check it again with `--no-cache`, and leave out the older receipt."
                )
    return sorted((row for _, row in found.values()), key=lambda row: (row.spec, ("", 0) if row.spec else place(row)))


def _new_tests(parts: Sequence[Receipt]) -> list[NewTest]:
    """Each test once, with all the rows under which any part saw it fail."""
    found: dict[str, NewTest] = {}
    for test in (test for part in parts for test in part.tests):
        known = found.get(test.id, test)
        red_under = _distinct([known.red_under, test.red_under])
        found[test.id] = msgspec.structs.replace(known, red_under=red_under, tried=max(known.tried, test.tried))
    return list(found.values())


def _distinct(lists: Iterable[Iterable[_T]]) -> list[_T]:
    return list(dict.fromkeys(item for items in lists for item in items))


def _result(row: Row) -> object:
    return row.verdict, row.failed, row.base, row.declaration


def _gates(parts: Sequence[Receipt]) -> list[Gate]:
    """Every shard may have run the gates. One that failed anywhere has failed."""
    found: dict[tuple[str, str], Gate] = {}
    for gate in (gate for part in parts for gate in part.gates):
        if found.setdefault((gate.name, gate.command), gate).status == 0 and gate.status != 0:
            found[gate.name, gate.command] = gate
    return list(found.values())


def _versions(receipt: Receipt) -> dict[str, list[str]]:
    return {tool: [version] for tool, version in receipt.versions.items()}


def _grouped(tables: Iterable[Mapping[str, list[str]]]) -> dict[str, list[str]]:
    found: dict[str, set[str]] = {}
    for table in tables:
        for key, values in table.items():
            found.setdefault(key, set()).update(values)
    return {key: sorted(values) for key, values in found.items()}


def _command(parts: Sequence[Receipt], ids: Sequence[str]) -> list[str]:
    """One command that gives all these rows."""
    commands = [_split(part.command, "--shard")[0] for part in parts]
    command = commands[0]
    if parts[0].kind == "check" and parts[0].shard is None and any(other != command for other in commands):
        kept = [word for flag in ("--rev", "--base") for word in _split(command, flag)[1]]
        command = ["falsify", "check", *ids, *kept]
    return [*command, "--gates"] if any(part.gates for part in parts) and "--gates" not in command else command


def _split(command: Sequence[str], flag: str) -> tuple[list[str], list[str]]:
    """The words other than `flag` and its value, and those words."""
    others: list[str] = []
    taken: list[str] = []
    for previous, word in zip(["", *command], command, strict=False):
        (taken if flag in (previous, word.partition("=")[0]) else others).append(word)
    return others, taken
