// Notices when tests use something that a run in another scratch tree could be using too, such as a port.
// The engine runs tests that never do so side by side, and takes more care with the others.
"use strict";
const childProcess = require("node:child_process");
const dgram = require("node:dgram");
const fs = require("node:fs");
const { syncBuiltinESMExports } = require("node:module");
const net = require("node:net");
const { dirname, resolve } = require("node:path");
const threads = require("node:worker_threads");
const journal = require("./journal.cjs");

// These are taken now, since tests mock the file system.
const { closeSync, existsSync, openSync, realpathSync } = fs;
const home = realpathSync(dirname(journal.orders.journal));
/** The functions of `fs` that change files, each with the places of the paths that it changes. */
const WRITERS = {
  ...{ open: [0], writeFile: [0], appendFile: [0], truncate: [0], mkdir: [0], chmod: [0], utimes: [0] },
  ...{ rm: [0], rmdir: [0], unlink: [0], rename: [0, 1], copyFile: [1], cp: [1], link: [1], symlink: [1] },
};
let isWatching = false;
let hasReported = false;

/** Call `notice` with the arguments of each call of a method. */
function before(owner, name, notice) {
  const tell = (args) => hasReported || notice(args);
  owner[name] = new Proxy(owner[name], {
    apply: (target, self, args) => (tell(args), Reflect.apply(target, self, args)),
    construct: (target, args, kind) => (tell(args), Reflect.construct(target, args, kind)),
  });
}

/** Leave the mark that runner.py looks for. */
function report() {
  hasReported = true;
  closeSync(openSync(`${home}/used-outside`, "w"));
}

/** Whether an argument of an `fs` function may lead out of this worker's folder. A descriptor was checked as it opened. */
function isOutside(path) {
  if (typeof path !== "string") return path instanceof URL || Buffer.isBuffer(path);
  try {
    let place = resolve(path);
    while (place !== "/" && !existsSync(place)) place = dirname(place);
    return place !== "/dev/null" && !realpathSync(place).startsWith(`${home}/`);
  } catch {
    return true;
  }
}

function opensToRead([, flags]) {
  const { O_WRONLY, O_RDWR } = fs.constants;
  return typeof flags === "string" ? !/[wa+]/.test(flags) : !(flags & (O_WRONLY | O_RDWR));
}

/** Watch this process from now on. */
function watch() {
  if (isWatching) return;
  isWatching = true;
  before(net.Server.prototype, "listen", report);
  before(net.Socket.prototype, "connect", report);
  before(dgram.Socket.prototype, "bind", report);
  // What another process, a thread or compiled code does cannot be seen from here.
  before(childProcess.ChildProcess.prototype, "spawn", report);
  for (const name of ["spawnSync", "execSync", "execFileSync"]) before(childProcess, name, report);
  before(threads, "Worker", report);
  before(process, "dlopen", report);
  for (const [name, places] of Object.entries(WRITERS)) {
    const check = (args) => {
      const isRead = name === "open" && opensToRead(args);
      if (!isRead && places.some((place) => isOutside(args[place]))) report();
    };
    before(fs, name, check);
    before(fs, `${name}Sync`, check);
    before(fs.promises, name, check);
  }
  syncBuiltinESMExports();
}

module.exports = { watch, report };
