"""The `runner` key: what a name stands for, what a table must hold, and which keys a runner can check."""

import os
import re
from collections.abc import Sequence

from msgspec.structs import replace

from falsify.model import Claim, Command, Config, Project, Results, Runner
from falsify.model.errors import FalsifyError, did_you_mean
from falsify.runners import registry
from falsify.spec.paths import Paths
from falsify.spec.quoting import quoted


def named(name: str, config: Config) -> Runner:
    """The built-in or configured runner of that name."""
    runners = {built_in: built_in for built_in in registry.BUILT_IN} | config.runners
    if name not in runners:
        hint = did_you_mean(name.lower(), runners) or f" Use {', '.join(map(quoted, runners))}, or a `[runner]` table."
        raise FalsifyError(f"there is no runner {quoted(name)}.{hint}")
    return runners[name]


def require_found(runner: Runner, project: Project, file: str | None, falsifiers: Sequence[str]) -> None:
    """Raise FalsifyError if no runner was found, so that pytest is only the fallback and plainly not meant."""

    def is_other_language(path: str) -> bool:
        return path.endswith(registry.SOURCE_SUFFIXES) and not path.endswith((".py", ".pyi", ".pyw"))

    def may_be_pytests(test: str) -> bool:
        place = registry.PYTEST.ids.file_of(test)
        is_path = "*" in place or place.endswith(".py") or os.path.exists(project.root / place)
        return is_path and not is_other_language(place)

    is_fallback = runner == registry.PYTEST.name and falsifiers and not any(map(may_be_pytests, falsifiers))
    # A file that is not there makes the mutant stale, which says more.
    if is_fallback and file and is_other_language(file) and os.path.exists(project.root / file):
        raise FalsifyError(
            f"no built-in runner was found for {quoted(file)}. Set `runner` to one of "
            f"{', '.join(registry.BUILT_IN)}, or describe your test command in a `[runner]` table."
        )


def checked(command: Command, paths: Paths) -> Command:
    """The command with its results path tidied. Raises FalsifyError if it could not work."""
    for key, words in (("test", command.test), ("build", command.build)):
        if words and not words[0].strip():
            raise FalsifyError(f"the runner's `{key}` must start with a program.")
    if not isinstance(command.results, Results):
        return command
    results = command.results
    patterns = {key: text for key in ("passed", "failed", "skipped", "started") if (text := getattr(results, key))}
    if results.junit and not patterns:
        return replace(command, results=Results(junit=paths.output(results.junit)))
    if results.junit or not (results.passed and results.failed):
        raise FalsifyError('`results` must be "tap", or have `junit` alone, or have both `passed` and `failed`.')
    if results.passed == results.failed:
        raise FalsifyError("`passed` and `failed` are the same pattern, so they cannot tell outcomes apart.")
    for key, pattern in patterns.items():
        _check_pattern(key, pattern)
    return command


def _check_pattern(key: str, pattern: str) -> None:
    try:
        groups = re.compile(pattern).groups
    except (re.error, OverflowError, RecursionError) as error:
        raise FalsifyError(f"`{key}` is not a regular expression: {error}.") from error
    if not groups:
        raise FalsifyError(f"`{key}` needs a group around the test's name, as in '^ok (\\S+)'.")


def unsupported_keys(runner: Runner, claim: Claim) -> dict[str, str]:
    """The keys of the claim that this runner could not check, each with the reason."""
    can, refused = registry.framework(runner).capabilities, {}
    if claim.fails_at and not can.tells_statements:
        refused["fails_at"] = "only a built-in runner tells at which statement a test failed"
    if claim.expect == "hang" and not can.tells_running_test:
        refused["expect"] = "this runner holds its results back while a test runs, so it cannot tell which test hung"
    return refused
