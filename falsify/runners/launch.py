"""What a pytest process needs before it starts, on any route: its tree, its orders, its environment and its limits."""

from falsify.model import Suite
from falsify.probe import channel
from falsify.runners.base import Bench, Job, time_limit
from falsify.runners.environment import translate, with_probe
from falsify.runners.process import Limits


def prepare(bench: Bench, job: Job) -> None:
    bench.tree.prepare(job.contents)
    (bench.tree.home / "done").unlink(missing_ok=True)
    orders = {
        "only": None if job.only is None else list(job.only),
        "fail_fast": job.fail_fast,
        "statements": job.statements,
        "trace": list(job.trace),
        "watch": list(job.watch),
    }
    (bench.tree.home / "job").write_bytes(channel.pack(orders))


def environment(bench: Bench, suite: Suite) -> dict[str, str]:
    return with_probe(bench.tree, {**bench.env, **translate(bench.tree, dict(suite.env))})


def run_limits(bench: Bench, job: Job) -> Limits:
    return Limits(job.seconds, bench.memory, bench.stop)


def start_limits(bench: Bench, job: Job, usual_seconds: float | None = None) -> Limits:
    """For a server's start. The job's own limit may come from a baseline that did not include one."""
    seconds = time_limit(job.suite, bench.tree.snapshot.project.config, usual_seconds)
    return Limits(seconds, bench.memory, bench.stop)
