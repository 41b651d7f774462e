// Takes over mocha. It leaves out the tests that were not chosen, and reports each test as it starts and ends.
//
// Every file is loaded even so, since any of them may set up globals or hooks for the others.
"use strict";
const journal = require("./journal.cjs");

const { orders } = journal;
const titlesOf = (block) => (block.parent ? [...titlesOf(block.parent), block.title] : []);
const idOf = (test) => journal.idOf(test.file, titlesOf(test));
const firstTry = (test) => test.retriedTest?.() ?? test;
const isChosen = (test) => journal.isInSuite(test.file) && journal.isWanted(idOf(test));

module.exports = (Mocha) => {
  const { loadFilesAsync, run } = Mocha.prototype;
  let isLoaded = false;
  const stopIfListing = (mocha) => orders.script && require("./script.cjs").stopAt("mocha", mocha.files);

  Mocha.prototype.loadFilesAsync = async function (...args) {
    stopIfListing(this);
    const { files } = this;
    for (const file of files) {
      this.files = [file];
      await loadFilesAsync.apply(this, args).catch((error) => leaveOut(this, file, error));
    }
    this.files = files;
    isLoaded = true;
  };

  // Under `--parallel` the files are left for workers to load. Here they run in this process.
  Mocha.prototype.parallelMode = function () {
    return this;
  };
  Mocha.prototype.run = function (done) {
    stopIfListing(this);
    if (this.options.parallel && !isLoaded) return void this.loadFilesAsync().then(() => this.run(done));
    this.options.failHookAffectedTests = false;
    return run.call(this, done);
  };

  const { run: runTests } = Mocha.Runner.prototype;
  Mocha.Runner.prototype.run = function (...args) {
    listen(this);
    return runTests.apply(this, args);
  };
};

/** mocha would stop at a file that does not load. To go on, the `describe` that it left open has to be forgotten. */
function leaveOut(mocha, file, error) {
  const { suite } = mocha;
  journal.broken(file, error);
  suite.suites = suite.suites.filter((inner) => inner.file !== file);
  suite.tests = suite.tests.filter((test) => test.file !== file);
  suite.removeAllListeners("pre-require");
  mocha.ui(mocha.options.ui);
}

function listen(runner) {
  const reported = new Set();
  /** For each suite that a hook's failure cut short, that failure. */
  const cutShort = new Map();
  let last;

  function report(test, outcome, ...failures) {
    if (reported.has(firstTry(test))) {
      const late = failures.map((failure) => ({ ...failure, phase: "teardown" }));
      return late.length && journal.write("late", { test: idOf(test), failures: late });
    }
    reported.add(firstTry(test));
    journal.write("result", { test: idOf(test), outcome, failures, reran: test.currentRetry() > 0 });
    if (outcome !== "skipped") last = test;
  }

  function onHookFailure(hook, error) {
    const isBefore = /^"before/.test(hook.originalTitle ?? hook.title);
    const failure = journal.failure("setup", error);
    cutShort.set(hook.parent, failure);
    if (!isBefore && last) report(last, "failed", failure);
  }

  runner.fullStackTrace = true;
  runner.on("start", () => choose(runner.suite));
  runner.on("test", (test) => journal.write("start", { test: idOf(test) }));
  runner.on("pass", (test) => report(test, "passed"));
  runner.on("pending", (test) => report(test, "skipped"));
  runner.on("fail", (runnable, error) => {
    if (runnable.type === "hook") onHookFailure(runnable, error);
    else if (runnable.type === "test") report(runnable, "failed", journal.failure("call", error));
  });
  runner.on("suite end", (suite) => {
    if (!cutShort.has(suite)) return;
    suite.eachTest((test) => {
      const isSelected = runner._grep.test(test.fullTitle()) !== Boolean(runner._invert);
      if (!isSelected || reported.has(firstTry(test))) return;
      if (test.isPending()) report(test, "skipped");
      else report(test, "failed", cutShort.get(suite));
    });
  });
  // After an error that it cannot tie to a running test, mocha gives up on the remaining ones.
  runner.on("end", () => runner._abort || journal.write("end"));
}

function choose(suite) {
  suite.bail(Boolean(orders.bail));
  suite.tests = suite.tests.filter(isChosen);
  suite.suites.forEach(choose);
}
