// If this process is vitest's command line, it gets vitest-reporter.mjs, which does the rest.
"use strict";
const { existsSync, realpathSync } = require("node:fs");

// The switches that vitest acts on before any reporter exists, or that it refuses to be given twice.
const OVERRULED = /^(-w|--(no-)?(watch|run|ui|open|coverage(\.enabled)?|file-?[pP]arallelism))(=.*)?$/;

const [node, program = "", ...words] = process.argv;
if (existsSync(program) && /[\\/]vitest[\\/](vitest\.mjs|dist[\\/]cli\.js)$/.test(realpathSync(program))) {
  const kept = words.filter((word) => !OVERRULED.test(word));
  if (kept[0] === "watch" || kept[0] === "dev") kept[0] = "run";
  const ours = ["--run", "--coverage.enabled=false", "--no-file-parallelism", "--reporter=default"];
  process.argv = [node, program, ...kept, ...ours, `--reporter=${require.resolve("./vitest-reporter.mjs")}`];
}
