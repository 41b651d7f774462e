// Wraps jest-circus. It leaves out the tests that were not chosen, and reports each test as it starts and ends.
"use strict";
const journal = require("./journal.cjs");
const circus = require(require("./jest.cjs").circus);

const testsIn = (block) => (block.children ? block.children.flatMap(testsIn) : [block]);
const titlesOf = (block) => (block.parent ? [...titlesOf(block.parent), block.name] : []);

/** circus gives an error, or a pair of what was thrown and an error that marks where the test is defined. */
function describe(phase, error) {
  const [thrown, marker] = Array.isArray(error) ? error : [error];
  return journal.failure(phase, thrown ?? marker);
}

function listener(file) {
  const idOf = (test) => journal.idOf(file, titlesOf(test));
  const isChosen = (test) => journal.isWanted(idOf(test));
  // For each test, the errors that were added while its body ran are those from `begin` up to `end`.
  const bodies = new Map();
  let last;

  function report(test, outcome) {
    const { begin = Infinity, end = Infinity } = bodies.get(test) ?? {};
    const phaseOf = (place) => (place < begin ? "setup" : place < end ? "call" : "teardown");
    const failures = test.errors.map((error, place) => describe(phaseOf(place), error));
    if (outcome === "passed") outcome = failures.length ? "failed" : test.failing ? "xfailed" : outcome;
    const reran = test.invocations > 1;
    const fields = outcome === "skipped" ? {} : { failures, reran, replaces: reran };
    journal.write("result", { test: idOf(test), outcome, ...fields });
  }

  return ({ name, test, hook, error }, state) => {
    if (name === "run_start") {
      for (const other of testsIn(state.rootDescribeBlock)) if (!isChosen(other)) other.mode = "skip";
    } else if (name === "hook_failure" && hook.type === "afterAll" && last) {
      journal.write("late", { test: idOf(last), failures: [describe("teardown", error)] });
    } else if (!test || !isChosen(test)) {
      return;
    } else if (name === "test_start") {
      bodies.delete(test);
      journal.write("start", { test: idOf(test) });
    } else if (name === "test_fn_start" && !test.errors.length) {
      bodies.set(test, { begin: 0 });
    } else if (name === "hook_failure" && bodies.has(test)) {
      bodies.get(test).end ??= test.errors.length - 1;
    } else if (name === "test_skip" || name === "test_todo") {
      report(test, "skipped");
    } else if (name === "test_done") {
      report((last = test), "passed");
    }
  };
}

module.exports = (globalConfig, config, environment, runtime, file, ...rest) => {
  const [theirs, ours] = [environment.handleTestEvent?.bind(environment), listener(file)];
  environment.handleTestEvent = (event, state) => {
    ours(event, state);
    return theirs?.(event, state);
  };
  const seeded = { ...globalConfig, seed: 1 + journal.orders.seed };
  return (circus.default ?? circus)(seeded, config, environment, runtime, file, ...rest);
};
