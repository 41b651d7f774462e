// The filters, which set `fits` on each result, and the lists, which show a page at a time of those that fit.

const LIST_PAGE = { first: 25, further: 200 };
const filters = one("#filters");
const lists = all(".results").map((box) => ({ box, links: all("a", box), after: box.nextElementSibling }));
const marksOnLines = all(".on-line a");

for (const result of data.results) result.text = `${result.title} ${result.words}`.toLowerCase();
for (const mark of marksOnLines) mark.title = mark.ariaLabel = resultOf(mark).title;

const listedLinks = () => lists.flatMap((list) => list.matching);

function applyFilters() {
  const chosen = new FormData(filters);
  const [verdicts, path] = [chosen.getAll("verdict"), chosen.get("file")];
  const words = chosen.get("text").toLowerCase().split(/\s+/).filter(Boolean);
  const hasWords = (text) => words.every((word) => text.includes(word));
  const isFiltered = Boolean(verdicts.length || words.length || path);

  for (const result of data.results) {
    const { verdict, file, text } = result;
    result.fits = (!verdicts.length || verdicts.includes(verdict)) && (!path || file === path) && hasWords(text);
  }
  // A line of a list may stand for several results, and stays while any of them fits.
  for (const result of data.results) if (result.fits) resultAt.get(result.listedAs).fits = true;

  for (const list of lists) {
    list.matching = list.links.filter((link) => resultOf(link).fits);
    showList(list, LIST_PAGE.first);
  }
  const total = count(lists.flatMap((list) => list.links).length, "result");
  one("#shown").textContent = isFiltered ? `${listedLinks().length} of ${total}` : "";
  one("#clear").hidden = !isFiltered;

  for (const mark of marksOnLines) setHidden(mark, !resultOf(mark).fits);
  const withResults = new Set(data.results.filter((result) => result.fits).map((result) => result.file));
  const hasCode = (file) =>
    words.length && !verdicts.length && (!path || file.dataset.file === path) && hasWords(file.textContent.toLowerCase());
  const shown = all(".file").filter((file) => !isFiltered || withResults.has(file.dataset.file) || hasCode(file));
  for (const file of all(".file")) file.hidden = !shown.includes(file);
  if (isFiltered && shown.length === 1) shown[0].open = true;
  drawMatrix({ tests: 0, mutants: 0 });
}

function clearFilters() {
  filters.reset();
  applyFilters();
}

function showList(list, limit) {
  const shown = new Set(list.matching.slice(0, limit));
  const left = list.matching.length - shown.size;
  list.limit = limit;
  for (const link of list.links) setHidden(link.parentElement, !shown.has(link));
  one("span", list.after).textContent = left ? `${left} more` : shown.size ? "" : "Nothing here fits the filters.";
  one("button", list.after).hidden = !left;
  list.after.hidden = !left && shown.size > 0;
  list.box.hidden = !shown.size;
  list.box.classList.add("paged");
}

// Setting the attribute to what it is would still make the browser lay out thousands of lines again.
function setHidden(node, hidden) {
  if (node.hidden !== hidden) node.hidden = hidden;
}
