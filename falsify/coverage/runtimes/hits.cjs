// The runtime of the coverage probes in JavaScript. It appends to the log that coverage/log.py reads.
"use strict";
// These are taken now, since tests mock the file system.
const { constants, openSync, writeSync } = require("node:fs");
const id = `${process.pid}.${require("node:worker_threads").threadId}`;

const [LOADING, LOADED] = [-1, -2];
let log;
/** 1 for each slot that has been logged since the last test began or ended. */
let logged = new Uint8Array(1024);
let runsTests = false;
/** How many files are being loaded. In a child process, what a script does from the top is the test's own work. */
let loading = 0;

function write(kind, value) {
  writeSync(log, `${id} ${kind} ${value}\n`);
}

function hit(slot) {
  if (slot >= 0 && logged[slot] === 1) return true;
  if (slot === LOADING || slot === LOADED) {
    loading = runsTests && slot === LOADING ? loading + 1 : Math.max(loading - 1, 0);
    logged.fill(0);
    return true;
  }
  if (slot >= logged.length) logged = new Uint8Array(2 * slot);
  logged[slot] = 1;
  write(loading ? "s" : "h", slot);
  return true;
}

/** Open the log in a worker's folder, and return the function behind the probes. */
function open(home) {
  if (log === undefined) {
    log = openSync(`${home}/hits`, constants.O_WRONLY | constants.O_APPEND);
    // jest gives each test file a context of its own, with a copy of `process`.
    process.__falsifyHit = hit;
    process.on("exit", () => write("x", ""));
  }
  return hit;
}

/** For a reporter: return a function to call with "+" as each test starts, and with "-" as it ends. */
function follow(home) {
  open(home);
  runsTests = true;
  return (kind, test) => {
    loading = 0;
    logged.fill(0);
    write(kind, test.replaceAll("\n", " "));
  };
}

module.exports = { open, follow };
