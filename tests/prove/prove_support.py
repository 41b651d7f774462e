"""Small branches, and `falsify prove` on them."""


def branch(box, base, change):
    box.write({".gitignore": "reports/\n__pycache__/\n", **base}).commit()
    box.git("checkout", "-qb", "work")
    return box.write(change)


def prove(box, *args):
    """Run `falsify prove`, which must leave the project as it was unless it is asked to write."""
    before = box.contents()
    done = box.run("prove", "--format", "json", *args)
    assert "--write" in args or box.contents() == before
    return done


def status_at(done, file, line=None):
    """The account's status for a line, or else for the file's entry that has no lines."""
    entries = [entry for entry in done.json["account"] if entry["file"] == file]
    if line is None:
        [status] = [entry["status"] for entry in entries if "lines" not in entry]
    else:
        [status] = [
            each["status"] for each in entries if "lines" in each and each["lines"][0] <= line <= each["lines"][1]
        ]
    return status


def blocking(done):
    return [entry["file"] for entry in done.json["account"] if entry.get("blocking")]
