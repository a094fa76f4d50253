// @ts-check
// Every page works without this. It adds copy buttons, and makes each grid one tab stop.
"use strict";

/** @param {Element} command */
function addCopyButton(command) {
  const text = command.textContent ?? "";
  const button = document.createElement("button");
  button.textContent = "Copy";
  button.setAttribute("aria-live", "polite");
  button.addEventListener("click", async () => {
    try {
      await navigator.clipboard.writeText(text);
      button.textContent = "Copied";
    } catch {
      // Over plain HTTP there is no clipboard.
      getSelection()?.selectAllChildren(command);
      button.textContent = "Selected";
    }
    setTimeout(() => (button.textContent = "Copy"), 2000);
  });
  const box = document.createElement("span");
  box.className = "copyable";
  command.replaceWith(box);
  box.append(command, button);
}

/** @param {HTMLTableElement} grid */
function addArrowKeys(grid) {
  const rows = [...grid.querySelectorAll("tr:has(a)")].map((row) => [...row.querySelectorAll("a")]);
  const links = rows.flat();
  // Pages are never cached, so after going back only the history's own entry knows the place.
  const left = links.find((link) => link.href === history.state?.cell);
  let current = left ?? links.find((link) => link.classList.contains("failed")) ?? links[0];
  for (const link of links) link.tabIndex = link === current ? 0 : -1;
  grid.setAttribute("role", "grid");

  grid.addEventListener("focusin", ({ target }) => {
    if (!(target instanceof HTMLAnchorElement)) return;
    current.tabIndex = -1;
    current = target;
    current.tabIndex = 0;
    if (!current.matches(":focus-visible")) return;
    // A browser takes a cell under the sticky header or the sticky names to be in sight.
    current.style.scrollMarginTop = `${(grid.tHead?.offsetHeight ?? 0) + 4}px`;
    current.style.scrollMarginLeft = `${grid.rows[0].cells[0].offsetWidth + 4}px`;
    current.scrollIntoView({ block: "nearest", inline: "nearest" });
  });
  grid.addEventListener("click", ({ target }) => {
    if (target instanceof HTMLAnchorElement) history.replaceState({ cell: target.href }, "");
  });
  left?.focus();
  grid.addEventListener("keydown", (event) => {
    const row = rows.findIndex((row) => row.includes(current));
    const column = rows[row].indexOf(current);
    /** @type {Record<string, [number, number]>} */
    const places = {
      ArrowUp: [row - 1, column],
      ArrowDown: [row + 1, column],
      ArrowLeft: [row, column - 1],
      ArrowRight: [row, column + 1],
      PageUp: [Math.max(row - 10, 0), column],
      PageDown: [Math.min(row + 10, rows.length - 1), column],
      Home: [event.ctrlKey ? 0 : row, 0],
      End: [event.ctrlKey ? rows.length - 1 : row, rows[row].length - 1],
    };
    const place = places[event.key];
    if (!place || event.altKey || event.metaKey) return;
    event.preventDefault();
    rows[place[0]]?.[place[1]]?.focus({ preventScroll: true });
  });
}

document.querySelectorAll(".command").forEach(addCopyButton);
for (const grid of document.querySelectorAll(".grid")) {
  if (grid instanceof HTMLTableElement) addArrowKeys(grid);
}
