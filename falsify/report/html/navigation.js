// Choosing a result. The address says which is chosen and whether it is shown in the source, and the page follows the
// address, so that Back, Forward and a pasted link do what a click does.

const IN_SOURCE = "&source";
const panel = one("#panel");
const linksTo = new Map(data.results.map((result) => [result, []]));
let current = null;
let clicked = null; // the link that led to `current`, to which Esc returns

for (const link of all(".results a, .on-line a")) linksTo.get(resultOf(link)).push(link);

const linkInList = (result) => linksTo.get(resultAt.get(result.listedAs)).find((link) => link.closest(".results"));
const markInSource = (result) => linksTo.get(result).find((link) => link.closest(".file"));

// Null if the address names no result, as that of a section does. `result` is undefined if this report lacks it.
function readAddress() {
  const [, kind, name, inSource] = location.hash.match(/^#([mtp])=(.*?)(&source)?$/) ?? [];
  if (!kind) return null;
  try {
    const id = decodeURIComponent(name);
    return { name: id, result: resultAt.get(`#${kind}=${encodeURIComponent(id)}`), inSource };
  } catch {
    return { name }; // an address that was cut short
  }
}

// Put a result into the panel, and mark it in the lists and the source. With none, the panel shows `otherwise`.
function show(result, otherwise) {
  for (const link of all("a[aria-current]")) link.ariaCurrent = null;
  current = result ?? null;
  panel.scrollTop = 0;
  if (!result) return one("#details").replaceChildren(element("p", { className: "nothing" }, otherwise));
  one("#details").innerHTML = result.details;
  const link = linkInList(result);
  for (const each of [link, ...linksTo.get(result)]) each.ariaCurrent = "true";
  for (const list of lists) {
    const place = list.matching.indexOf(link);
    if (place >= list.limit) showList(list, place + LIST_PAGE.first);
  }
}

function showFirst() {
  const [link] = listedLinks();
  show(link && resultOf(link), "No result fits the filters.");
}

function followAddress() {
  const address = readAddress();
  clicked = null;
  history.scrollRestoration = address ? "manual" : "auto"; // or Back would scroll away from the result
  if (!address) {
    if (!location.hash || !current) showFirst();
    return panel.classList.remove("chosen");
  }
  const { name, result, inSource } = address;
  if (result && !result.fits) clearFilters();
  show(result, `This report has no result named ${name}. The link may be from another run.`);
  const mark = inSource && result && markInSource(result);
  panel.classList.toggle("chosen", !mark);
  if (mark) {
    mark.closest(".file").open = true;
    bringIntoView(mark, "center");
  } else if (result) {
    bringIntoView(linkInList(result), "nearest");
  }
}

function bringIntoView(link, block) {
  link.focus({ preventScroll: true });
  link.scrollIntoView({ block });
}

// The panel never keeps a result that the filters exclude.
function followFilters() {
  applyFilters();
  if (current?.fits) return show(current);
  showFirst();
  panel.classList.remove("chosen");
  if (readAddress()) history.replaceState(null, "", current?.address ?? "#findings");
}

function step(by) {
  const links = listedLinks();
  const next = links[(current ? links.indexOf(linkInList(current)) : -1) + by];
  if (!next) return;
  history.replaceState(null, "", resultOf(next).address);
  followAddress();
}

function showInSource() {
  if (!current || !markInSource(current)) return;
  if (!readAddress()?.inSource) {
    history.replaceState(null, "", current.address);
    history.scrollRestoration = "manual";
    history.pushState({ cameFromList: true }, "", current.address + IN_SOURCE);
  }
  followAddress();
}

function goBack() {
  if (!readAddress()?.inSource) {
    panel.classList.remove("chosen");
    (clicked?.isConnected ? clicked : current && linkInList(current))?.focus();
  } else if (history.state?.cameFromList) {
    history.back();
  } else {
    history.replaceState(null, "", location.hash.slice(0, -IN_SOURCE.length));
    followAddress();
  }
}

// Follow a link to a result without moving the page, unless the link is in the panel.
function choose(link, byKeyboard) {
  const result = resultOf(link);
  if (!result) return;
  if (!result.fits) clearFilters();
  if (location.hash !== result.address) history.pushState(null, "", result.address);
  history.scrollRestoration = "manual";
  clicked = panel.contains(link) ? null : link;
  show(result);
  panel.classList.add("chosen");
  if (!clicked) bringIntoView(linkInList(result), "nearest");
  if (byKeyboard) panel.focus({ preventScroll: true });
}
