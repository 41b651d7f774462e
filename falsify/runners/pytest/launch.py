"""What a pytest process needs before it starts, on any route: its tree, its options, its environment and its limits."""

from falsify.model import Suite
from falsify.runners.base import Job, WorkerContext, time_limit, write_probe_options
from falsify.runners.environment import translate, with_probe
from falsify.system.process import Limits


def prepare(context: WorkerContext, job: Job) -> None:
    context.tree.prepare(job.contents)
    (context.tree.home / "done").unlink(missing_ok=True)
    write_probe_options(context, job)


def environment(context: WorkerContext, suite: Suite) -> dict[str, str]:
    return with_probe(context.tree, {**context.env, **translate(context.tree, dict(suite.env))})


def start_limits(context: WorkerContext, job: Job) -> Limits:
    """For a server's start. The job's own limit may come from a baseline that did not include one."""
    seconds = time_limit(job.suite, context.tree.snapshot.project.config)
    return context.limits(seconds)
