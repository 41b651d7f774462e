// Takes over jest's `runCLI`, which is given the options once jest has parsed them.
"use strict";
const { createRequire } = require("node:module");
const journal = require("./journal.cjs");

const { orders } = journal;
// Whatever would hide a failure, stall the run, or leave tests out because of what an earlier run did.
const OPTIONS = {
  ...{ watch: false, watchAll: false, watchman: false, forceExit: true, runInBand: true },
  ...{ all: true, onlyFailures: false, lastCommit: false, changedSince: "", shard: "", passWithNoTests: true },
  ...{ coverage: false, collectCoverage: false, updateSnapshot: false, json: false, bail: Number(orders.bail ?? 0) },
  reporters: orders.script ? [] : ["default", require.resolve("./jest-reporter.cjs")],
  testRunner: require.resolve("./jest-runner.cjs"),
  cacheDirectory: orders.cache,
};

module.exports = (core, importer) => ({
  ...core,
  async runCLI(argv, projects) {
    const fromCore = createRequire(createRequire(importer).resolve("@jest/core"));
    module.exports.circus = createRequire(fromCore.resolve("jest-config")).resolve("jest-circus/runner");
    leaveSourcesUnopened(fromCore("jest-haste-map").default);
    const [files, helpers] = [[], []];
    const { getTestPaths } = core.SearchSource.prototype;
    core.SearchSource.prototype.getTestPaths = async function (...args) {
      const found = await getTestPaths.apply(this, args);
      files.push(...found.tests.map(({ path }) => path));
      const { setupFiles, setupFilesAfterEnv, globalSetup, globalTeardown } = this._context.config;
      helpers.push(...[setupFiles, setupFilesAfterEnv, globalSetup, globalTeardown].flat().filter(Boolean));
      return { ...found, tests: orders.script ? [] : found.tests.filter(({ path }) => journal.isInSuite(path)) };
    };
    const outcome = await core.runCLI({ ...argv, ...OPTIONS }, projects);
    if (orders.script) require("./script.cjs").stopAt("jest", files, helpers);
    return outcome;
  },
});

/** jest opens every source file to list its imports, for watch mode. That would hide which files the tests read. */
function leaveSourcesUnopened(HasteMap) {
  const { create } = HasteMap;
  HasteMap.create = (options) => create.call(HasteMap, { ...options, computeDependencies: false });
}
