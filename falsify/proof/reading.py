"""Whether the mutated files are the ones that a run read."""

from falsify.model.run import Run
from falsify.proof.breakage import Edited
from falsify.proof.judgement import Judgement, judged


def was_read(edited: Edited, baseline: Run, run: Run) -> bool | None:
    """Whether the build or the run read a mutated file. None where that cannot be told."""
    if not run.loaded.isdisjoint(edited.files):
        return True
    if run.read is None:
        return None
    # A file that is removed, or that only loses its right to run, can be read by the baseline alone.
    gone = [path for path, (old, new) in edited.files.items() if new is None or bytes(new) == bytes(old or b"")]
    if not (run.read.isdisjoint(edited.files) and (baseline.read or frozenset()).isdisjoint(gone)):
        return True
    comes_or_goes = any(None in versions for versions in edited.files.values())
    return None if comes_or_goes and not run.is_green else False  # a test can see that without opening the file


def not_loaded(edited: Edited, baseline: Run, run: Run) -> Judgement | None:
    """The verdict for a green run that the mutant never reached."""
    if not run.is_green:
        return None
    if bypassed := run.bypassed & edited.files.keys():
        return judged("not-loaded", "read-by-absolute-path", file=min(bypassed))
    if unloaded := edited.python_files - run.loaded:
        elsewhere = loaded_elsewhere(min(unloaded), run)
        return judged("not-loaded", "not-imported", file=min(unloaded), loaded_instead=min(elsewhere, default=""))
    if run.left_out:
        file, omission = next(iter(run.left_out.items()))
        return judged("not-loaded", "not-built", file=file, condition=omission.reason, enable=" ".join(omission.enable))
    if was_read(edited, baseline, run) is False:
        return judged("not-loaded", "not-read", file=min(edited.files))
    return None


def unread_failure(edited: Edited, baseline: Run, run: Run) -> Judgement | None:
    """The verdict for a failure that the edit cannot have caused."""
    is_unread = was_read(edited, baseline, run) is False
    return judged("not-loaded", "failed-unread", file=min(edited.files)) if is_unread else None


def loaded_elsewhere(file: str, run: Run) -> list[str]:
    """The files outside the scratch tree that ran and look like copies of `file`."""
    tail = "/" + "/".join(file.removeprefix("src/").split("/")[-2:])
    return sorted(path for path in run.loaded if path.startswith("/") and path.endswith(tail))
