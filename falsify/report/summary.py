"""What every format says of a whole run."""

import shlex
from collections import Counter

from falsify.model.errors import Exit
from falsify.model.receipt import Counts, Receipt, Row
from falsify.model.words import code, plural, shorten, shorten_sentence, some
from falsify.report import account, discovery, new_tests, rows
from falsify.report.document import Standing

MOST_NAMED = 10
NOTHING_JUDGED = "nothing was judged"
_NOTE_LENGTH = 1000


def headline(receipt: Receipt) -> tuple[str, str]:
    """The answer, to be shown in bold, and the sentence that goes on from it."""
    commit = code(receipt.commit[:7]) if receipt.commit else ""
    tree = " + ".join(filter(None, [commit, "uncommitted changes" * receipt.dirty]))
    if receipt.kind == "prove":
        against = f"against {code(shorten(receipt.base.revision, 100))}" if receipt.base else ""
        parts = ["", *_change_counts(receipt), *filter(None, [_no_loss(receipt), f"{tree} {against}".strip()])]
    else:
        parts = [f" {'at' if commit else 'with'} {tree}" if tree else ""]
    if receipt.kind == "discover" and receipt.mutants:
        parts.append(discovery.tally(receipt))
    if (runners := _runners(receipt)) not in ([], ["pytest"]):
        parts.append(f"run by {some(runners, 3, 40)}")
    # The suites of `prove` overlap, so the sum of their baselines would say little.
    if receipt.mutants and ((baseline := _baseline(receipt)).startswith("baseline RED") or receipt.kind != "prove"):
        parts.append(baseline)
    if receipt.gates and all(gate.status == 0 for gate in receipt.gates):
        parts.append(f"{plural(len(receipt.gates), 'gate')} passed")
    if reused := sum(row.cached for row in receipt.mutants):
        parts.append(f"{reused} reused")
    name = "falsify discover" if receipt.kind == "discover" else "falsify"
    return f"{name}: {_answer(receipt)}", " · ".join(parts)


def standing(receipt: Receipt) -> Standing:
    """How the headline is marked. Under `--advisory` the exit status does not say whether there is a finding."""
    if receipt.exit_status or count_findings(receipt):
        return "finding"
    return "proof" if has_results(receipt) else "open"


def has_results(receipt: Receipt) -> bool:
    """Whether any mutant or new test was judged."""
    if receipt.mutants or receipt.tried_for_losses or any(test.outcome != "skipped" for test in receipt.tests):
        return True
    return any(place.wants_a_test and not place.blocking for place in account.places(receipt))


def is_complete(receipt: Receipt) -> bool:
    return receipt.complete and not receipt.pending


def pending(receipt: Receipt) -> str:
    """How much a stopped run left undone. It may have stopped before it knew of any mutant that was still to come."""
    return f"{len(receipt.pending)} pending" if receipt.pending else "stopped early"


def count_findings(receipt: Receipt) -> int:
    """The rows, new tests and changed places that are findings. What could not be judged is none."""
    tests = (group for group in new_tests.groups(receipt) if group.verdict == "cannot fail")
    places = (place for place in account.without_a_row(receipt) if place.status == "unpinned")
    return sum(receipt.status_of(row) == Exit.NOT_PROVED for row in receipt.mutants) + len([*tests, *places])


def _answer(receipt: Receipt) -> str:
    counts = {"check": _proofs, "prove": _findings, "discover": discovery.score}[receipt.kind](receipt)
    if is_complete(receipt):
        parts = counts or [NOTHING_JUDGED]
    else:
        parts = [f"incomplete, {pending(receipt)}", *([f"{count} so far" for count in counts] or [NOTHING_JUDGED])]
    if drifted := sum(bool(row.drift) for row in receipt.mutants):
        parts.append(f"{drifted} drifted")
    if receipt.unjudged and receipt.kind != "prove":
        parts.append(f"{plural(len(receipt.unjudged), 'part')} not judged")
    if failed := sum(gate.status != 0 for gate in receipt.gates):
        parts.append(f"{failed} of {plural(len(receipt.gates), 'gate')} failed")
    shard = f" in shard {receipt.shard.index}/{receipt.shard.count}" if receipt.shard else ""
    return "; ".join(parts) + shard


def _proofs(receipt: Receipt) -> list[str]:
    """The answer of `check`."""
    red = [rows.standing(receipt, row) == "proof" for row in receipt.mutants if row.claim.expect != "green"]
    green = [row.verdict == "proved" for row in receipt.mutants if row.claim.expect == "green"]
    kinds = (red, "proved"), (green, "green as declared")
    return [f"{sum(results)} of {len(results)} {word}" for results, word in kinds if results]


def _findings(receipt: Receipt) -> list[str]:
    """The answer of `prove`. It says "no findings" only if something was judged, and all that had to be."""
    blocked = sum(place.blocking for place in account.places(receipt))
    blocked += sum(receipt.status_of(row) == Exit.CANNOT_JUDGE for row in receipt.mutants)
    blocked *= is_complete(receipt)  # or else the answer says that the run was stopped
    red = sum(test.outcome == "failed" for test in receipt.tests)
    findings = count_findings(receipt)
    parts = [
        findings and plural(findings, "finding"),
        blocked and f"{plural(blocked, 'part')} of the change could not be judged",
        red and f"{plural(red, 'test')} {'fails' if red == 1 else 'fail'} with nothing broken",
    ]
    return [part for part in parts if part] or ["no findings"] * has_results(receipt)


def _no_loss(receipt: Receipt) -> str:
    is_kept = receipt.tried_for_losses and not any(row.lost_with for row in receipt.mutants)
    return f"no protection lost in {plural(receipt.tried_for_losses, 'break')}" if is_kept else ""


def _change_counts(receipt: Receipt) -> list[str]:
    """How the changed places and the new tests of `prove` fared."""
    places = Counter(place.status for place in account.places(receipt) if place.wants_a_test)
    if not (total := places.total()):
        return _test_counts(receipt, has_changed_code=False)
    pinned = f"{places['pinned']} of {plural(total, 'changed place')} {'is' if total == 1 else 'are'} pinned"
    others = {"no-difference": "rewritten with no difference", "accepted": "accepted", "not-judged": "not judged"}
    said = ", ".join([pinned, *(f"{places[status]} {words}" for status, words in others.items() if places[status])])
    if len(places) == 1 and (status := next(iter(places))) in others:
        said = f"{plural(total, 'changed place')} {others[status]}"
    has_no_tests = receipt.complete and not places["not-judged"] and not receipt.tests
    tests = _test_counts(receipt, has_changed_code=True) or ["no new tests"] * has_no_tests
    return tests if places["not-judged"] == total else [said, *tests]


def _test_counts(receipt: Receipt, has_changed_code: bool) -> list[str]:
    """Where only tests changed, none can fail without the change, so the count is of those that can fail at all."""
    tests = [test for test in receipt.tests if test.outcome == "passed"]
    bases, of_all, is_one = Counter(test.base for test in tests), plural(len(tests), "new test"), len(tests) == 1
    if has_changed_code or bases["red"]:
        said = f"{bases['red']} of {of_all} {'fails' if is_one else 'fail'} without the change"
        count, one, many = bases["new-code"], "needs its new code", "need its new code"
    else:
        said = f"{sum(bool(test.red_under) for test in tests)} of {of_all} {'was' if is_one else 'were'} seen to fail"
        count = sum(test.adds == "protection" for test in tests)
        one, many = "catches a break that older tests miss", "catch breaks that older tests miss"
    said += f", {count} {one if count == 1 else many}" if count else ""
    skipped = sum(test.outcome == "skipped" for test in receipt.tests)
    return [said] * bool(tests) + [f"{plural(skipped, 'new test')} skipped"] * bool(skipped)


def _runners(receipt: Receipt) -> list[str]:
    return list(dict.fromkeys(row.runner for row in receipt.mutants if row.baseline))


def _baseline(receipt: Receipt) -> str:
    suites: dict[tuple[str, tuple[str, ...]], Counts] = {}
    red = set()
    for row in receipt.mutants:
        key = (row.runner, row.suite)
        # A stale row may hide a red baseline, and a baseline that overran is red with no failure to count.
        if row.verdict == "baseline-red" or (row.baseline and row.baseline.failed and not receipt.already_red):
            red.add(key)
            suites.setdefault(key, Counts())
        # Rows of one suite may differ in `env`, and so in their baselines. The worst stands for them all.
        if row.baseline and (key not in suites or _badness(row.baseline) > _badness(suites[key])):
            suites[key] = row.baseline
    if not suites:
        return "no baseline ran"
    total = Counts(*(sum(getattr(counts, name) for counts in suites.values()) for name in Counts.__struct_fields__))
    if red:
        where = f" in {len(red)} of {len(suites)} suites" if len(suites) > 1 else ""
        return f"baseline RED{where}" + (f": {total}" if total != Counts() else "")
    where = f" in {len(suites)} suites" if len(suites) > 1 else ""
    return f"baseline{' GREEN' if total.passed and not receipt.already_red else ''}: {total}{where}"


def _badness(counts: Counts) -> tuple[int, int, int]:
    return counts.failed, counts.skipped + counts.xfailed, counts.passed


def caveats(receipt: Receipt) -> list[str]:
    """Sentences on what the rows do not cover, and on what else the run did."""
    said = []
    if not is_complete(receipt):
        said.append(incompleteness(receipt))
    if receipt.shard and receipt.shard.count > 1:
        said.append(
            f"This is only shard {receipt.shard.index}/{receipt.shard.count}. "
            f"For the whole table, give all {receipt.shard.count} receipts to `falsify report`."
        )
    if receipt.carried:
        said.append(
            f"This rests on {plural(len(receipt.carried), 'ignored file')} from the working tree, "
            f"which the commit does not have: {some(receipt.carried, MOST_NAMED)}."
        )
    in_a_table = {test.id for test in receipt.tests}
    if red := [test for test in receipt.already_red if test not in in_a_table]:
        said.append(f"Failing with nothing broken, and so left out: {some(red, MOST_NAMED)}.")
    if receipt.kind == "discover":
        verdicts = sorted({row.verdict for row in receipt.mutants if rows.standing(receipt, row) == "open"})
        if verdicts:
            said.append(f"Mutants judged {' or '.join(map(code, verdicts))} count as neither caught nor findings.")
    return [*said, *_at_most(receipt.notes), *_saved(receipt)]


def incompleteness(receipt: Receipt) -> str:
    """Why a run stopped, and what it left."""
    cause = "its `--budget` ran out" if receipt.out_of_time else "it was stopped"
    again = "Give it more time." if receipt.out_of_time else "Run it again."
    if not receipt.pending:
        return f"This run is incomplete: {cause} before it had finished. {again}"
    # `prove` chooses further breaks by the results of the first.
    is_prove = receipt.kind == "prove"
    count = "at least " * is_prove + plural(len(receipt.pending), "break" if is_prove else "mutant")
    left = some(receipt.pending, MOST_NAMED)
    return f"This run is incomplete: {cause}, with {count} not judged: {left}. {again}"


def _saved(receipt: Receipt) -> list[str]:
    """What `--write` did."""
    said = []
    for state, phrase in (("written", "Wrote {} to {}"), ("declared", "Found {} declared already in {}")):
        if done := [one for one in receipt.saved if one.state == state]:
            specs = some(list(dict.fromkeys(one.spec or "" for one in done)), MOST_NAMED)
            ids = some([one.id or "" for one in done], MOST_NAMED)
            said.append(f"{phrase.format(plural(len(done), 'mutant'), specs)}: {ids}.")
    refused = (one for one in receipt.saved if one.state == "refused")
    return said + _at_most([f"Did not write {code(f'{one.file}:{one.line}')}. {one.cause}" for one in refused])


def _at_most(sentences: list[str]) -> list[str]:
    more = [f"The JSON has {len(sentences) - MOST_NAMED} more like these."] if sentences[MOST_NAMED:] else []
    return [*(shorten_sentence(sentence, _NOTE_LENGTH) for sentence in sentences[:MOST_NAMED]), *more]


def provenance(receipt: Receipt) -> dict[str, str]:
    """What the run rests on: a sentence for each title."""
    facts = {
        "Commit": receipt.commit and code(receipt.commit) + (" + uncommitted changes" if receipt.dirty else ""),
        "Base": receipt.base and f"{code(receipt.base.revision)} at {code(receipt.base.commit)}",
        "Project folder": receipt.prefix and code(receipt.prefix),
        "Digest of the inputs": receipt.inputs_digest and code(receipt.inputs_digest),
        "Runner": ", ".join(map(code, _runners(receipt))),
        "Suites": some(list(dict.fromkeys(shlex.join(row.suite) for row in receipt.mutants if row.suite)), 5),
        "Versions": ", ".join(code(f"{tool} {version}") for tool, version in receipt.versions.items()),
        "Variables that the runs need": some(variables(receipt), 50),
        "Protection of the working tree": receipt.protection and code(receipt.protection),
        "Run": receipt.created and f"{code(receipt.created)}, in {receipt.seconds:.1f} s",
    }
    return {title: fact for title, fact in facts.items() if fact}


def variables(receipt: Receipt) -> list[str]:
    return sorted({name for row in receipt.mutants for name in row.variables})


def findings_first(receipt: Receipt) -> list[Row]:
    return sorted(receipt.mutants, key=lambda row: rows.urgency(rows.standing(receipt, row)))


def command(receipt: Receipt) -> str:
    """The command that reproduces the table, quoted for a shell."""
    return shlex.join(receipt.command)
