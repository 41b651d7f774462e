// Tells the runtime of the coverage probes when each test starts and ends. Outside a coverage run it does nothing.
"use strict";
const { existsSync } = require("node:fs");
const { dirname, join } = require("node:path");

const KINDS = { start: "+", result: "-", leave: "-" };

/** Return a function to call with each entry of the journal, which lies in the worker's folder beside the log. */
function observer(journal) {
  const home = dirname(journal);
  if (!existsSync(join(home, "hits"))) return () => {};
  const mark = require("../../../coverage/runtimes/hits.cjs").follow(home);
  return (event, test) => KINDS[event] && mark(KINDS[event], test);
}

module.exports = { observer };
