"""The receipt of `discover`, in each format."""

import json

import pytest
from sample_receipts import FILE, discovered, generated, proof

from falsify.model.errors import FalsifyError
from falsify.model.receipt import Shard
from falsify.model.stored import read_receipt as read
from falsify.report import FORMATS, render
from falsify.report.merging import merge


@pytest.mark.parametrize("format", ["text", "markdown", "github"])
def test_a_line_and_a_dead_function_are_each_reported_once(format):
    said = " ".join(render(discovered(), format).split())
    assert "1 unpinned guard, 1 other line with an uncaught mutant, 1 function that no test calls" in said
    assert (said.count("cart.py:4` "), said.count("`qty >= 99`"), said.count("Cart.unused")) == (1, 1, 1)
    assert said.index("delete guard `qty > 99`") < said.index("qty >= 99") < said.index("price / qty")
    assert "cart.py:11" not in said


def test_the_json_has_caught_and_reads_back(tmp_path):
    (path := tmp_path / "r.json").write_text(render(discovered(), "json"))
    document = json.loads(path.read_text())
    first = document["mutants"][0]
    assert [first[key] for key in ("file", "line", "verdict", "guard")] == [FILE, 2, "caught", True]
    assert (first["edit"]["args"], first["command"]) == (["qty < 0"], f"falsify add {FILE}:2")
    assert (first["cached"], first["survival"], "drift" in first) == (False, None, False)
    assert document["baseline"]["passed"] == 8
    for format in FORMATS:
        assert render(read(path), format) == render(discovered(), format)


def test_shards_merge_in_the_order_of_the_source():
    whole = discovered()
    parts = [discovered(*whole.mutants[start::2], shard=Shard(start + 1, 2), notes=["Once."]) for start in (0, 1)]
    merged = merge(parts)
    assert [row.sites[0].line for row in merged.mutants] == sorted(row.sites[0].line for row in whole.mutants)
    assert (merged.exit_status, merged.notes) == (1, ["Once."])
    with pytest.raises(FalsifyError, match="`falsify discover --shard 2/2`"):
        merge(parts[:1])


def test_a_budget_that_ran_out_is_no_clean_result():
    short = discovered(generated(proof()), complete=False, out_of_time=True, pending=["a"], shard=Shard(1, 2))
    merged = merge([short, discovered(generated(proof("other")), shard=Shard(2, 2))])
    assert merged.exit_status == 3
    assert render(merged).startswith("falsify discover: incomplete, 1 pending; no mutant survived so far")
    assert "`--budget` ran out" in render(merged)
