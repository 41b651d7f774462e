// The matrix of tests against mutants, of which one page is drawn at a time.

const MATRIX_PAGE = { tests: 25, mutants: 22 };
const allMutants = data.results.filter((result) => result.failed);
const suites = new Map(Object.entries(data.suites).map(([key, tests]) => [key, new Set(tests)]));
const CELLS = {
  alone: ["★", "failed, and no other test did"],
  failed: ["●", "failed"],
  passed: ["○", "passed"],
  unrun: ["", "not run"],
};
let starts = { tests: 0, mutants: 0 };

data.tests.forEach((test, number) => Object.assign(test, { number, failures: 0, alone: 0 }));
for (const mutant of allMutants) {
  mutant.failedSet = new Set(mutant.failed);
  for (const number of mutant.failed) {
    data.tests[number].failures += 1;
    data.tests[number].alone += mutant.restsOnOne;
  }
}

function outcome(test, mutant) {
  if (mutant.failedSet.has(test.number)) return mutant.restsOnOne ? "alone" : "failed";
  return suites.get(mutant.suite)?.has(test.number) && !mutant.gone.includes(test.number) ? "passed" : "unrun";
}

function pageOf(name, items) {
  const pager = one(`#pager-${name}`);
  const [previous, label, next] = pager.children;
  const page = items.slice(starts[name], starts[name] + MATRIX_PAGE[name]);
  pager.hidden = items.length <= MATRIX_PAGE[name];
  label.textContent = `${name} ${starts[name] + 1}–${starts[name] + page.length} of ${items.length}`;
  previous.disabled = !starts[name];
  next.disabled = starts[name] + page.length >= items.length;
  return page;
}

function totalOf({ failures, alone, neverFails }) {
  if (neverFails) return element("td", { className: "total never" }, "never");
  if (failures) return element("td", { className: "total" }, failures + (alone ? ` (★ ${alone})` : ""));
  return element("td", { className: "total", title: "It did not run under every break." }, "unknown");
}

function drawMatrix(from) {
  if (!one("#matrix")) return;
  Object.assign(starts, from);
  const view = one("#matrix-view").value;
  const wanted = allMutants.filter((mutant) => mutant.fits && (view !== "alone" || mutant.restsOnOne));
  wanted.sort((a, b) => (a.file === b.file ? a.line - b.line : a.file < b.file ? -1 : 1));
  const mutants = pageOf("mutants", wanted);
  // The tests that fail on this page of mutants come first, in the order of those mutants.
  const place = (test) => mutants.findIndex((mutant) => mutant.failedSet.has(test.number)) + 1 || Infinity;
  const tests = data.tests
    .filter((test) => ({ all: true, never: test.neverFails, alone: test.alone })[view])
    .map((test) => ({ test, place: place(test) }))
    .sort((a, b) => b.test.isNew - a.test.isNew || a.place - b.place || 0)
    .map(({ test }) => test);

  const head = mutants.map((mutant) => {
    const label = [element("span", {}, mutant.name), mutant.glyph];
    const link = element("a", { href: mutant.address, title: mutant.title, className: mutant.standing }, ...label);
    return element("th", { scope: "col" }, link);
  });
  const body = pageOf("tests", tests).map((test) => {
    const cells = mutants.map((mutant) => {
      const kind = outcome(test, mutant);
      const [glyph, meaning] = CELLS[kind];
      return element("td", { className: `cell ${kind}`, title: meaning, ariaLabel: meaning }, glyph);
    });
    const tag = test.isNew ? element("small", {}, "new") : "";
    const name = element("th", { scope: "row", title: test.id }, tag, element("code", {}, test.name));
    return element("tr", {}, name, totalOf(test), ...cells);
  });
  const titles = ["test", "fails"].map((title) => element("th", { scope: "col", className: "title" }, title));
  one("#matrix table").replaceChildren(
    element("thead", {}, element("tr", {}, ...titles, ...head)),
    element("tbody", {}, ...body),
  );
}

function startMatrix() {
  const never = data.tests.filter((test) => test.neverFails).length;
  const alone = allMutants.filter((mutant) => mutant.restsOnOne).length;
  one("#matrix-summary").textContent =
    (never ? `${count(never, "test")} had every chance to fail, and never did. ` : "") +
    (alone ? `${count(alone, "break")} ${alone === 1 ? "is" : "are"} caught by only one test.` : "");
  one("#matrix-view").addEventListener("change", () => drawMatrix({ tests: 0, mutants: 0 }));
  for (const name of ["tests", "mutants"]) {
    const [previous, , next] = one(`#pager-${name}`).children;
    previous.addEventListener("click", () => drawMatrix({ tests: 0, [name]: starts[name] - MATRIX_PAGE[name] }));
    next.addEventListener("click", () => drawMatrix({ tests: 0, [name]: starts[name] + MATRIX_PAGE[name] }));
  }
}
