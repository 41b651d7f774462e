// Runs in vitest's main process. It puts vitest-runner.mjs in each project, and reports the files that did not load.
// Given a link to falsify, it keeps the process for run after run: see vitest_server.py.
import { createRequire } from "node:module";
import { Socket } from "node:net";
import { createInterface } from "node:readline";

const require = createRequire(import.meta.url);
const { FALSIFY_LINK, FALSIFY_TMPDIR } = process.env;
delete process.env.FALSIFY_LINK;
delete process.env.FALSIFY_TMPDIR;
const JOURNAL = require.resolve("./journal.cjs");
const journal = require(JOURNAL);
const RUNNER = require.resolve("./vitest-runner.mjs");
// What these plugins make of a file depends on no other source file. Vue's reads the types that a component imports.
const PLAIN_PLUGIN = /^(vite:(?!vue)|vitest|builtin:|alias$|vite-tsconfig-paths$)/;
// What may be kept between runs, as `Keeps` in vitest_server.py has it.
const [NOTHING, PROCESS, COMPILED_FILES] = [0, 1, 2];

/** What a project's runs can share, with no effect on their results. */
function keeps({ config, vite }) {
  const forks = config.poolOptions?.forks;
  const isolates = config.pool === "forks" && config.isolate && forks?.isolate !== false;
  const sharesWorker = forks?.singleFork || config.browser?.enabled || config.poolMatchGlobs?.length;
  if (!vite || !isolates || sharesWorker || config.globalSetup?.length) return NOTHING;
  const others = vite.config.plugins.filter((plugin) => !PLAIN_PLUGIN.test(plugin.name));
  // A plugin that asks to be told of changes remembers files in a way of its own.
  if (others.some((plugin) => plugin.watchChange || plugin.handleHotUpdate || plugin.hotUpdate)) return NOTHING;
  return others.length ? PROCESS : COMPILED_FILES;
}

export default class Reporter {
  /** Each project's test files. */
  found = [];

  async onInit(vitest) {
    this.vitest = vitest;
    const bases = {};
    for (const project of [vitest, ...vitest.projects]) {
      const { config } = project;
      // For a DOM environment, vite loads only the files that it would serve to a browser.
      (project.vite ?? project.server).config.server.fs.allow.push(RUNNER);
      if (config.runner === RUNNER) continue;
      bases[config.name ?? ""] = config.runner;
      if (FALSIFY_TMPDIR) config.env = { TMPDIR: FALSIFY_TMPDIR, ...config.env };
      Object.assign(config, { runner: RUNNER, changed: false, shard: undefined, passWithNoTests: true });
      if (config.snapshotOptions.updateSnapshot === "all") config.snapshotOptions.updateSnapshot = "none";
      // Type tests run in a compiler, which reports no test to the runner.
      config.typecheck.enabled = false;
    }
    vitest.provide("falsify", { journal: JOURNAL, orders: journal.orders.file, bases });
    vitest.projects.forEach((project) => this.filterFiles(project));
    this.takeOrders();
  }

  /** Keep to the suite, among the files that a project finds for vitest's own arguments. */
  filterFiles(project) {
    const glob = project.globTestFiles.bind(project);
    project.globTestFiles = async (filters) => {
      // The first call is the earliest moment at which vitest shows the filters among its arguments.
      if (FALSIFY_LINK && !this.isServing) await (this.serving ??= this.serve(filters));
      const found = await glob(filters);
      if (journal.orders.script) this.list(found.testFiles);
      return { ...found, testFiles: found.testFiles.filter(journal.isInSuite) };
    };
  }

  list(files) {
    const { projects } = this.vitest;
    if (this.found.push(files) < projects.length) return;
    const helpers = projects.flatMap(({ config }) => [config.setupFiles, config.globalSetup]).flat();
    require("./script.cjs").stopAt("vitest", this.found.flat(), helpers.filter(Boolean));
  }

  takeOrders() {
    journal.open();
    for (const { config } of [this.vitest, ...this.vitest.projects]) {
      config.bail = journal.orders.bail ? 1 : 0;
      config.sequence.seed = 1 + journal.orders.seed;
    }
  }

  async serve(filters) {
    const { vitest } = this;
    const link = new Socket({ fd: Number(FALSIFY_LINK) });
    // A number below 256, framed as probe/channel.py reads it.
    const answer = (number) => link.write(Buffer.from([0, 0, 0, 5, "i".charCodeAt(), number, 0, 0, 0]));
    answer(vitest.runTestSpecifications ? Math.min(...[vitest, ...vitest.projects].map(keeps)) : NOTHING);
    for await (const line of createInterface({ input: link })) {
      this.isServing = true;
      this.takeOrders();
      JSON.parse(line).forEach((file) => vitest.invalidateFile(file));
      vitest.state.filesMap.clear();
      process.exitCode = 0;
      await vitest.runTestSpecifications(await vitest.globTestSpecifications(filters), true);
      answer(Number(process.exitCode));
    }
    process.exit();
  }

  onTestRunEnd() {
    for (const file of this.vitest.state.getFiles()) {
      const error = file.result?.errors?.[0];
      if (error && !file.tasks.length) journal.broken(file.filepath, error);
    }
    journal.write("end");
  }

  // Its name before vitest 3.
  onFinished() {
    this.onTestRunEnd();
  }
}
