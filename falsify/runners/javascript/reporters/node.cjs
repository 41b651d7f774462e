// Takes over the process of one file of node:test tests. It leaves out those that were not chosen, and reports the others.
//
// node's own reporters are streams, which fall behind a test that spins or exits. So this wraps two methods of the
// class behind `test()`, which it meets as an async resource.
"use strict";
const { createHook } = require("node:async_hooks");
const journal = require("./journal.cjs");

const isTest = (test) => test.constructor.name === "Test" && test.parent;

if (journal.orders.script) list(require("./script.cjs"));
else observe(process.argv[1]);

/** Give `wrap` the prototype of all tests, suites and hooks, before the first of them runs. */
function onFirstTest(wrap) {
  const hook = createHook({
    init(id, type, trigger, resource) {
      if (type !== "Test" || !resource.postRun) return;
      hook.disable();
      let prototype = Object.getPrototypeOf(resource);
      while (prototype.constructor.name !== "Test") prototype = Object.getPrototypeOf(prototype);
      wrap(prototype);
    },
  }).enable();
}

/** `node --test` finds the files, and starts a process for each. A script may also start a file by itself. */
function list({ stopAt }) {
  const stop = () => stopAt("node", [process.argv[1]]);
  if (process.env.NODE_TEST_CONTEXT) stop();
  if (/test-isolation[= ]none/.test(process.execArgv.join(" "))) {
    const options = process.execArgv.map((word) => word.replace(/(?<=^|test-isolation=)none$/, "process"));
    require("node:child_process").spawnSync(process.execPath, [...options, ...process.argv.slice(1)]);
    process.exit(0);
  }
  onFirstTest((prototype) => {
    const { run } = prototype;
    prototype.run = function (...args) {
      return isTest(this) ? stop() : run.apply(this, args);
    };
  });
}

function observe(file) {
  const isScript = journal.orders.scripts.includes(journal.idOf(file));
  const titlesOf = (test) => (test.parent ? [...titlesOf(test.parent), test.name] : []);
  const idOf = (test) => journal.idOf(file, titlesOf(test));
  const wanted = (journal.orders.only ?? []).filter(journal.isWanted);
  const isChosen = (id) => journal.isWanted(id) || wanted.some((test) => test.startsWith(id + "::"));
  const reported = new Set();
  let hasTests = false;
  let hasEnded = false;
  let uncaught;
  let last;

  function describe(error) {
    const hook = error.failureType === "hookFailed" && /\b(before|after)/.exec(error.message)?.[1];
    return journal.failure(hook ? (hook === "before" ? "setup" : "teardown") : "call", error.cause ?? error);
  }

  function report(test) {
    if (reported.has(test) || test.constructor.name === "TestHook") return;
    reported.add(test);
    const isOwn = test.error && !["subtestsFailed", "cancelledByParent"].includes(test.error.failureType);
    const failure = isOwn && describe(test.error);
    if (!isTest(test) || test.subtests.length) {
      // A group counts only for a failure of its own. If its set-up failed, its tests have said so.
      if (isTest(test)) journal.write("leave", { test: idOf(test) });
      if (!failure || test.isTodo || test.passed || (failure.phase === "setup" && test.subtests.length)) return;
      if (failure.phase === "teardown") {
        if (last?.startsWith(idOf(test) + "::")) journal.write("late", { test: last, failures: [failure] });
        return;
      }
      if (!isTest(test)) return journal.broken(file, test.error.cause ?? test.error);
    }
    if (!isChosen(idOf(test)) || (!test.hasBegun && !journal.isWanted(idOf(test)))) return;
    const failures = test.error ? [failure || cancellation(test)] : [];
    const plain = test.error ? "failed" : test.skipped ? "skipped" : "passed";
    // node excuses the failure of a test that is to do, or that is expected to fail.
    const isExcused = test.isTodo ? plain !== "skipped" : test.error && test.passed;
    const outcome = isExcused ? `x${plain}` : plain;
    journal.write("result", { test: (last = idOf(test)), outcome, failures: outcome === "failed" ? failures : [] });
  }

  /** A test that its group cancelled never got to fail by itself. */
  function cancellation(test) {
    let group = test.parent;
    while (group.parent && group.error?.failureType !== "hookFailed") group = group.parent;
    if (group.error?.failureType === "hookFailed") return describe(group.error);
    return { ...describe(test.error), phase: test.hasBegun ? "call" : "setup" };
  }

  function wrap(prototype) {
    const { run, postRun } = prototype;
    prototype.run = function (...args) {
      if (isTest(this)) {
        hasTests = this.hasBegun = true;
        if (isChosen(idOf(this))) {
          if (isTest(this.parent)) journal.write("leave", { test: idOf(this.parent) });
          journal.write("start", { test: idOf(this) });
        } else {
          Object.assign(this, { fn() {}, skipped: true, expectFailure: false });
        }
      }
      return run.apply(this, args);
    };
    prototype.postRun = function (...args) {
      report(this); // first, since postRun starts the next test
      return postRun.apply(this, args);
    };
  }

  onFirstTest(wrap);
  process.on("uncaughtExceptionMonitor", (error) => (uncaught ??= hasTests ? undefined : error));
  process.on("beforeExit", () => (hasEnded = true));
  process.on("exit", (status) => {
    if (uncaught && !isScript) {
      journal.broken(file, uncaught);
    } else if (!hasTests && !last && (isScript || !status)) {
      // As under `node --test`, a file with no tests is one test.
      const failures = status ? [journal.failure("call", uncaught ?? `It exited with status ${status}.`)] : [];
      journal.write("result", { test: journal.idOf(file), outcome: status ? "failed" : "passed", failures });
    }
    if (hasEnded || uncaught || !hasTests || !status) journal.write("end");
  });
}
