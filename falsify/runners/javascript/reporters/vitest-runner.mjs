// Runs in vitest's workers. It leaves out the tests that were not chosen, and reports each test as it starts and ends.
import { createRequire } from "node:module";
import * as vitest from "vitest";

const given = vitest.inject("falsify");
const journal = createRequire(given.journal)(given.journal);
journal.open(given.orders);
const load = (name) => import(/* @vite-ignore */ name);
const base = given.bases[globalThis.__vitest_worker__.config.name ?? ""];
// vitest 4.1 has these in its main module.
const Base = base ? (await load(base)).default : (vitest.TestRunner ?? (await load("vitest/runners")).VitestTestRunner);
const { getCurrentSuite } = vitest.TestRunner ?? (await load("vitest/suite"));

const testsIn = (task) => (task.tasks ? task.tasks.flatMap(testsIn) : [task]);
const titlesOf = (task) => (!task || task.filepath ? [] : [...titlesOf(task.suite), task.name]);
const idOf = (test) => journal.idOf(test.file.filepath, titlesOf(test));

/** For each test whose body began, the number of errors by then. Those come from its hooks or its fixtures. */
const began = new WeakMap();
const watched = new WeakSet();

/** vitest sets up fixtures and calls a test's body in one step, so each body is wrapped as it is declared. */
function watchBodies(collector) {
  if (collector.type !== "collector" || watched.has(collector)) return;
  watched.add(collector);
  const { test, task, tasks } = collector;
  const declare = test.fn;
  test.fn = function (name, ...rest) {
    return declare.call(this, name, ...rest.map(watchBody));
  };
  collector.task = (name, options) => task(name, { ...options, handler: watchBody(options?.handler) });
  // This is how a `describe` inside it is first seen.
  tasks.push = (...added) => (added.forEach(watchBodies), Array.prototype.push.apply(tasks, added));
}

function watchBody(body) {
  if (typeof body !== "function") return body;
  return new Proxy(body, {
    // vitest learns from a body's source which fixtures it takes.
    get: (_, key) => (key === "toString" ? () => body.toString() : body[key]),
    apply(_, self, args) {
      const test = args[0]?.task;
      if (test && !began.has(test)) began.set(test, test.result?.errors?.length ?? 0);
      return body.apply(self, args);
    },
  });
}

export default class Runner extends Base {
  /** The chosen tests that have no result yet. */
  #waiting = new Set();
  /** For each test whose body returned, the number of errors by then. Later ones come from its teardown. */
  #returned = new Map();
  #last;

  importFile(...args) {
    watchBodies(getCurrentSuite());
    return super.importFile(...args);
  }

  async onBeforeRunSuite(suite) {
    if (suite.filepath) {
      for (const test of testsIn(suite)) {
        if (journal.isWanted(idOf(test))) this.#waiting.add(test);
        else test.mode = "skip";
      }
    }
    if (suite.mode === "run" && !testsIn(suite).some((test) => test.mode === "run")) suite.mode = "skip";
    await super.onBeforeRunSuite?.(suite);
  }

  async onBeforeRunTask(test) {
    await super.onBeforeRunTask?.(test);
    if (test.mode === "run") journal.write("start", { test: idOf(test) });
  }

  async onAfterTryTask(test, ...rest) {
    await super.onAfterTryTask?.(test, ...rest);
    this.#returned.set(test, test.result.errors?.length ?? 0);
  }

  async onAfterRunTask(test) {
    await super.onAfterRunTask?.(test);
    const { state, errors = [], retryCount } = test.result;
    const failures = state === "fail" ? errors.map((error, n) => journal.failure(this.#phase(test, n), error)) : [];
    const outcome = state === "fail" ? "failed" : state !== "pass" ? "skipped" : test.fails ? "xfailed" : "passed";
    this.#report(test, { outcome, failures, reran: retryCount > 0 });
  }

  async onAfterRunSuite(suite) {
    await super.onAfterRunSuite?.(suite);
    const errors = suite.result?.errors ?? [];
    const didNotBegin = errors.length > 0 && !testsIn(suite).includes(this.#last);
    const failures = errors.map((error) => journal.failure(didNotBegin ? "setup" : "teardown", error));
    if (failures.length && !didNotBegin) journal.write("late", { test: idOf(this.#last), failures });
    for (const test of testsIn(suite)) this.#report(test, didNotBegin ? { failures } : { outcome: "skipped" });
  }

  #phase(test, place) {
    const { hooks, errors } = test.result;
    if (place >= this.#returned.get(test)) return "teardown";
    if (place < (began.get(test) ?? Infinity)) return "setup";
    // A hook that threw is left in the state `run`.
    return place > 0 && place === errors.length - 1 && hooks?.afterEach === "run" ? "teardown" : "call";
  }

  #report(test, fields) {
    if (!this.#waiting.delete(test)) return;
    journal.write("result", { test: idOf(test), ...fields });
    if (fields.outcome !== "skipped") this.#last = test;
  }
}
