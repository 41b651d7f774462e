import json
from pathlib import Path

import pytest
from sample_receipts import FILE, proof, receipt, survivor, varied

from falsify.model.errors import Exit, FalsifyError
from falsify.model.receipt import Base, Gate, Shard
from falsify.model.stored import inputs_digest
from falsify.model.stored import read_receipt as read
from falsify.report import FORMATS, render, save
from falsify.report.merging import merge


def test_what_is_saved_reads_back(tmp_path):
    save(varied(), tmp_path)
    assert sorted(path.name for path in (tmp_path / "reports").iterdir()) == ["falsify.json", "falsify.md"]
    path = tmp_path / "reports/falsify.json"
    assert read(path) == varied()
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes())
    assert read(path) == varied()


@pytest.mark.parametrize("format", FORMATS)
def test_a_stored_receipt_of_schema_1_still_opens(format):
    stored = read(Path(__file__).with_name("receipt-schema-1.json"))
    assert [(row.id, row.verdict) for row in stored.mutants] == [("guard", "proved"), ("cap", "survived")]
    assert "assert -5 == 0" in render(stored, format)


def holds(whole, part):
    if isinstance(part, dict):
        return all(key in whole and holds(whole[key], value) for key, value in part.items())
    if isinstance(part, list):
        return len(whole) == len(part) and all(map(holds, whole, part))
    return whole == part


@pytest.mark.parametrize("name", ["receipt-schema-1.json", "receipt-schema-1-prove.json"])
def test_a_receipt_of_the_first_release_loses_nothing(name):
    path = Path(__file__).with_name(name)
    assert holds(json.loads(render(read(path), "json")), json.loads(path.read_bytes()))
    assert read(path).exit_status == 1


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (b"", "damaged"),
        (b'{"schema": 1, "mutants": [', "damaged"),
        (b"\xff\xfe{}", "damaged"),
        (b"[]", "not a falsify receipt"),
        (b'{"mutants": []}', "not a falsify receipt"),
        (b'{"schema": 0, "mutants": []}', "no schema 0"),
        (b'{"schema": 1, "mutants": [{"id": "a", "verdict": "fine"}]}', r"mutants\[0\].verdict"),
        (b'{"schema": 1, "mutants": [], "shard": {"index": 3, "count": 2}}', "no shard 3/2"),
        (b'{"mutants": {}, "schema": 2}', "schema 2, which is newer.*Upgrade"),
    ],
)
def test_a_bad_file_is_refused(tmp_path, content, said):
    (path := tmp_path / "r.json").write_bytes(content)
    with pytest.raises(FalsifyError, match=f"r.json.*{said}"):
        read(path)


def test_a_missing_file_says_how_to_make_one(tmp_path):
    with pytest.raises(FalsifyError, match="`falsify check` writes one"):
        read(tmp_path / "r.json")


def test_the_digest_sees_names_and_contents_but_not_order():
    assert inputs_digest({"a": "1", "b": None}) == inputs_digest({"b": None, "a": "1"})
    different = [{}, {"a": None}, {"a": "1"}, {"a1": None}, {"a": "2"}, {"\udc80": "1"}]
    assert len(set(map(inputs_digest, different))) == len(different)


def first(**changes):
    command = ["falsify", "check", "--shard", "1/2", "--jobs", "2"]
    fields = {"inputs": {FILE: "1", "a": None}, "input_sets": {"one": [FILE, "a"]}, "command": command}
    return receipt(proof(), **{"shard": Shard(1, 2, "s"), **fields, **changes})


def second(*rows, **changes):
    fields = {"inputs": {FILE: "1", "b": "2"}, "input_sets": {"two": [FILE, "b"]}}
    return receipt(*rows or [survivor()], **{"shard": Shard(2, 2, "s"), **fields, **changes})


def test_shards_merge_in_any_order():
    merged = merge([second(), first()])
    assert merged == merge([first(), second()])
    assert [row.id for row in merged.mutants] == ["guard", "cap"]
    assert (merged.shard, merged.exit_status) == (None, Exit.NOT_PROVED)
    assert merged.command == ["falsify", "check", "--jobs", "2"]
    assert merged.inputs == {FILE: "1", "a": None, "b": "2"}
    assert merged.inputs_digest == inputs_digest(merged.inputs)
    assert set(merged.input_sets) == {"one", "two"}
    assert merge([first(command=["falsify", "check", "--shard=1/2"]), second()]).command == ["falsify", "check"]


def test_the_worse_news_survives_a_merge():
    passed, failed = [Gate("lint", "ruff", 0)], [Gate("lint", "ruff", 1)]
    for one, two in ((passed, failed), (failed, passed)):
        assert merge([first(gates=one), second(gates=two)]).gates == failed
    merged = merge([first(), second(complete=False, pending=["later"], dirty=True, versions={"python": "3.13.0"})])
    assert (merged.complete, merged.pending, merged.dirty) == (False, ["later"], True)
    assert merged.versions["python"] == "3.11.7, 3.13.0"


@pytest.mark.parametrize(
    ("other", "said"),
    [
        (second(commit="f" * 40), "different trees: their commits"),
        (second(tree="other"), "different trees: their working files"),
        (second(prefix="pkg/"), "different trees: the projects"),
        (second(inputs={"a": "now present"}), "different trees: `a` differs"),
        (second(sources={FILE: "other"}), f"`{FILE}` differs"),
        (second(base=Base("main", "abc")), "different bases"),
        (second(shard=Shard(2, 3, "s")), "into 2 and 3 shards"),
        (second(shard=Shard(2, 2, "t")), "different selections"),
        (second(shard=Shard(1, 2, "s")), "Shard 1/2 is given twice, as a.json and b.json"),
        (second(shard=None), "a.json is a shard, and b.json is not"),
        (second(survivor("guard")), "`guard` has two results: proved in a.json, and survived in b.json"),
    ],
)
def test_parts_that_do_not_belong_together(other, said):
    with pytest.raises(FalsifyError, match=said):
        merge([first(), other], ["a.json", "b.json"])


def test_missing_shards_are_named():
    with pytest.raises(FalsifyError, match="Missing shard 2/2"):
        merge([first()])
    with pytest.raises(FalsifyError, match=r"Missing shards 2/4, 4/4\."):
        merge([first(shard=Shard(1, 4)), second(shard=Shard(3, 4))])


def test_separate_runs_on_one_tree_get_one_command():
    one = receipt(proof(), command=["falsify", "check", "guard", "--rev", "v1"])
    two = receipt(proof(cached=True), survivor(), command=["falsify", "check", "--rev", "v1"])
    assert merge([one, two]).command == ["falsify", "check", "guard", "cap", "--rev", "v1"]
