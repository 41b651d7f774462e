// The theme, the copy buttons, and the events that drive the other scripts.

const THEME_KEY = "falsify-theme";
const COPIED_MILLISECONDS = 1500;

// A browser may refuse storage to a local or sandboxed page. The theme then lasts until a reload.
function withStorage(use) {
  try {
    return use(localStorage);
  } catch {
    return null;
  }
}

function switchTheme() {
  const { style } = document.documentElement;
  const isDark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = isDark ? "light" : "dark";
  withStorage((storage) => storage.setItem(THEME_KEY, style.colorScheme));
}

async function copy(button) {
  const text = button.previousElementSibling;
  getSelection().selectAllChildren(text);
  const copied = navigator.clipboard?.writeText(text.textContent) ?? Promise.reject();
  button.textContent = await copied.then(() => "Copied", () => "Selected");
  setTimeout(() => (button.textContent = "Copy"), COPIED_MILLISECONDS);
}

function onClick(event) {
  const { target } = event;
  const link = target.closest("a[href^='#m='], a[href^='#t='], a[href^='#p=']");
  const line = target.closest(".has-results");
  if (link && !(event.ctrlKey || event.metaKey || event.shiftKey)) {
    event.preventDefault();
    choose(link, !event.detail);
  } else if (!link && line && getSelection().isCollapsed) {
    choose(one("a:not([hidden])", line) ?? one("a", line), false);
  } else if (target.matches(".locate")) {
    showInSource();
  } else if (target.matches(".copy")) {
    copy(target);
  }
}

function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  const leave = () => event.target.blur();
  const empty = () => {
    filters.text.value = "";
    followFilters();
    leave();
  };
  let actions = { j: () => step(1), k: () => step(-1), s: showInSource, "/": () => filters.text.select(), Escape: goBack };
  if (event.target === filters.text) actions = { Escape: empty, Enter: leave };
  if (event.target.matches("select")) actions = { Escape: leave };
  if (!Object.hasOwn(actions, event.key)) return;
  event.preventDefault();
  actions[event.key]();
}

document.documentElement.style.colorScheme = withStorage((storage) => storage.getItem(THEME_KEY)) ?? "";
one("#theme").addEventListener("click", switchTheme);
document.addEventListener("click", onClick);

if (filters) {
  if (one("#matrix")) startMatrix();
  // The bar of filters may wrap, and must not cover the panel or a line that is scrolled to.
  new ResizeObserver(() => document.documentElement.style.setProperty("--bar", `${filters.offsetHeight}px`)).observe(filters);
  applyFilters();
  followAddress();
  filters.addEventListener("input", followFilters);
  filters.addEventListener("submit", (event) => event.preventDefault());
  one("#clear").addEventListener("click", () => {
    filters.reset();
    followFilters();
  });
  for (const list of lists) {
    one("button", list.after).addEventListener("click", () => showList(list, list.limit + LIST_PAGE.further));
  }
  one("#close").addEventListener("click", goBack);
  document.addEventListener("keydown", onKey);
  addEventListener("popstate", followAddress);
  // After Back from another page, a browser puts the form's values back once this script has run.
  addEventListener("pageshow", () => {
    if ([...new FormData(filters).values()].some(Boolean)) followFilters();
  });
}
