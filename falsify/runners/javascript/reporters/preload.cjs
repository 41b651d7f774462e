// Loaded first in a Node.js process. If the process turns out to be a test runner, this takes that runner over.
//
// Each runner parses its own arguments and finds its own test files. It then goes on to run them (see plan.py), or is
// stopped there because falsify only follows the test script (see script.cjs).
"use strict";
const Module = require("node:module");
const { isMainThread } = require("node:worker_threads");

if (isMainThread && process.env.FALSIFY_ORDERS) {
  const journal = require("./journal.cjs");
  journal.open(process.env.FALSIFY_ORDERS);
  if (journal.orders.script) {
    require("./script.cjs");
  } else {
    // Neither tests nor the processes that they start are to see falsify.
    delete process.env.FALSIFY_ORDERS;
    process.execArgv.splice(process.execArgv.indexOf(__filename) - 1, 2);
  }
  const mayBe = (runner) => journal.orders.script || journal.orders.runner === runner;
  if (mayBe("node")) require("./node.cjs");
  if (mayBe("vitest")) require("./vitest.cjs");
  if (mayBe("jest") || mayBe("mocha")) watchModules();
}

/** jest and mocha are known by their modules, since programs such as react-scripts start them as libraries. */
function watchModules() {
  const load = Module._load;
  Module._load = function (request, parent) {
    const exports = load.apply(this, arguments);
    if (request === "@jest/core") return require("./jest.cjs")(exports, parent.filename);
    if (/mocha(\.c?js)?$/.test(request) && exports?.prototype?.loadFilesAsync) {
      Module._load = load;
      require("./mocha.cjs")(exports);
    }
    return exports;
  };
}
