// Loaded in each Node.js process of a test script that falsify follows. See script.py, which reads what this writes.
"use strict";
const journal = require("./journal.cjs");

const { skipped, forgiven, forgivesAll } = journal.orders.script;
// These are taken now, before the program changes them.
const start = { folder: process.cwd(), options: [...process.execArgv], args: process.argv.slice(1) };
const env = { ...process.env };
const name = JSON.stringify(start);
const began = Date.now() / 1000 - process.uptime();

if (skipped.includes(name)) process.exit(0);

process.on("exit", (status) => {
  journal.record({ type: "Program", name, began, ended: Date.now() / 1000, failed: Boolean(status) });
  if (forgivesAll || forgiven.includes(name)) process.exitCode = 0;
});

/** Record how this process started a runner, and which files that found, and end it before any test runs. */
exports.stopAt = (runner, files, helpers = []) => {
  // A process that takes its orders from its parent could not be started again by itself.
  const call = { type: "Call", runner, node: process.execPath, ...start, env, files, helpers, began };
  if (!process.send) journal.record(call);
  process.exit(0);
};
