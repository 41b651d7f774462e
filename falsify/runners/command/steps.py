"""Running a plan's commands in turn, and telling how the run ended."""

import time

from msgspec.structs import replace

from falsify.model.run import Ending, Result
from falsify.runners.base import seed_variables
from falsify.runners.command.ending import blame_running_test, read_ending, was_killed
from falsify.runners.command.messages import cannot_start, last_lines
from falsify.runners.command.plans import Plan, Step
from falsify.runners.results.base import Report
from falsify.system.process import KEPT_BYTES, End


class Steps:
    """Runs the commands as it is made, and holds what they showed together."""

    def __init__(self, plan: Plan) -> None:
        self._plan, self._job = plan, plan.job
        only = plan.job.only
        self._wanted = {test for test in plan.job.expected if only is None or test in only}
        self.report = Report()
        self.ending: Ending = "finished"
        self.problem = ""
        self.output = ""
        self.seconds = 0.0
        self.running: dict[str, float] = {}
        """The tests that had not ended, and the seconds for which each had run."""
        self.is_inferred = False
        """`running` comes from the baseline's order, and not from the runner."""
        self.is_prompt = False
        """The output shows that results are printed one by one."""
        self._spent = 0.0
        """The seconds that count against the time limit."""
        self._statuses: list[int | None] = []
        self._run_all()

    @property
    def exit_failed(self) -> bool | None:
        if any(self._statuses) or self.report.has_stray_failure:
            return True
        is_silent = not self._plan.status_counts and _has_failure(self.report)
        return None if is_silent or None in self._statuses else False

    def _run_all(self) -> None:
        steps, where = self._plan.steps(), ""
        step = next(steps, None)
        while step:
            end = self._execute(step)
            where = f" {step.reader.source} ({end})\n{last_lines(end.output)}"
            self.ending, self.problem = self._ending(step, end)
            following = next(steps, None) if self.ending == "finished" else None
            if self.ending == "finished":  # the plan may have amended the report
                self.ending, self.problem = self._ending(step, end)
            if self.ending == "timeout" and not step.report.running:
                step.report.running, self.is_inferred = step.reader.next_in_line(), True
            step.report.tests = [(test, self._unlinked(result)) for test, result in step.report.tests]
            self.report.extend(step.report)
            if self.ending != "finished":
                began = {} if step.report.problem else step.report.running
                self.running = {test: time.monotonic() - when for test, when in began.items()}
                return
            step = following
        if not (self.report.tests or self.report.broken_modules or self._job.only is not None):
            self.ending, self.problem = "crashed", f"no test was reported{where}"

    def _execute(self, step: Step) -> End:
        plan, reader = self._plan, step.reader
        end = step.execute(
            step.argv,
            {**plan.env, **seed_variables(self._job), **step.env},
            plan.root / step.folder,
            plan.context.limits(self._job.seconds - self._spent),
            lambda: self._has_all(reader.report()),
            reader.feed,
        )
        end = end._replace(output=end.output.replace(plan.link, plan.context.tree.mirror))
        if end.cause == "exit":
            reader.feed(b"")
            reader.status = end.status
        step.report = reader.report()
        if step.resumable and end.cause == "exit":
            if end.status and not was_killed(end):
                blame_running_test(step.report, str(end), end.output)
            if step.report.tests and (step.report.unfinished or (end.status or 0) < 0):
                step.report.is_cut_short = True
        self._statuses.append(reader.status)
        self.seconds += end.seconds
        if not (step.resumable and end.status):  # starting again after each of many crashes must not be a timeout
            self._spent += end.seconds
        self.output = (self.output + end.output)[-3 * KEPT_BYTES :]
        self.is_prompt = reader.is_prompt
        return end

    def _unlinked(self, result: Result) -> Result:
        """The result, with its paths in the form that reports know how to shorten."""
        link, mirror = self._plan.link, self._plan.context.tree.mirror
        failures = (
            replace(one, message=one.message.replace(link, mirror), detail=one.detail.replace(link, mirror))
            for one in result.failures
        )
        return replace(result, failures=tuple(failures))

    def _has_all(self, latest: Report) -> bool:
        """Whether each test has its result, so that a process that lives on need not be waited for."""
        tests = Report(self.report.tests + latest.tests).results(self._job.expected)
        return bool(self._wanted) and not latest.unfinished and tests.keys() >= self._wanted

    def _ending(self, step: Step, end: End) -> tuple[Ending, str]:
        report = step.report
        if problem := cannot_start("test", step.argv, end):
            return "crashed", problem
        has_all = end.cause == "timeout" and (self._has_all(report) if self._wanted else report.is_sealed)
        is_blamed = step.resumable and _has_failure(report) and not report.running and not was_killed(end)
        return read_ending(report, end, keep_going=self._job.keep_going, has_all=has_all, may_die=is_blamed)


def _has_failure(report: Report) -> bool:
    return any(result.outcome == "failed" for _, result in report.tests)
