// @ts-check
// Walks through the pages on a laptop and a phone, light and dark, and prints what it saw.
// Usage: node browser.js CHROMIUM SERVER RUN SUPERSEDED_RUN [FOLDER FOR SCREENSHOTS]
const { chromium } = require("playwright-core");
const axe = require("axe-core");

const [executablePath, server, run, superseded, screenshots] = process.argv.slice(2);
const devices = { laptop: { width: 1280, height: 800 }, phone: { width: 390, height: 844 } };

// Runs in the page.
function measureGrid() {
  const cells = [...document.querySelectorAll(".grid tbody a")];
  const boxes = cells.map((cell) => cell.getBoundingClientRect());
  /** @type {Record<string, string[]>} */
  const signs = {};
  for (const cell of cells) {
    const state = cell.ariaLabel.split(": ").pop();
    signs[state] = [...new Set([...(signs[state] ?? []), cell.textContent])];
  }
  return {
    cells: cells.length,
    signs,
    allTagsInSight: boxes.at(-1).right <= innerWidth,
    smallestCell: Math.min(...boxes.flatMap((box) => [box.width, box.height])),
    tabStopsInGrid: document.querySelectorAll(".grid tbody a:not([tabindex='-1'])").length,
    darkBackground: Number(getComputedStyle(document.body).backgroundColor.match(/\d+/)[0]) < 128,
  };
}

/**
 * Runs in the page.
 * @returns {string[]} What is wrong with its layout.
 */
function layoutFaults() {
  const faults = [];
  if (document.documentElement.scrollWidth > innerWidth) faults.push("it scrolls sideways");
  if (document.querySelectorAll("script, img").length !== 1) faults.push("outside text became markup");
  for (const box of document.querySelectorAll(".scroll")) {
    if (box.scrollWidth > box.clientWidth) faults.push(`a table is cut off: ${box.textContent.slice(0, 40)}`);
  }
  for (const name of document.querySelectorAll("code, a")) {
    if (/^[\w-]*#\d+$/.test(name.textContent) && name.getClientRects().length > 1) faults.push(`${name.textContent} wraps`);
  }
  return faults;
}

/**
 * Runs in the page.
 * @returns {string[]} Which of the focused cell, its tag and its pin cannot be seen.
 */
function hiddenAroundFocus() {
  const cell = document.activeElement.closest("td");
  const [tag, pin] = [cell.closest("table").rows[0].cells[cell.cellIndex], cell.parentElement.firstElementChild];
  return Object.entries({ cell, tag, pin }).flatMap(([name, element]) => {
    const { left, right, top, bottom } = element.getBoundingClientRect();
    const corners = [[left + 3, name === "tag" ? bottom - 20 : top + 3], [right - 3, bottom - 3]];
    return corners.every(([x, y]) => element.contains(document.elementFromPoint(x, y))) ? [] : [name];
  });
}

/**
 * @param {import("playwright-core").Browser} browser
 * @param {string} device
 * @param {"light" | "dark"} scheme
 */
async function look(browser, device, scheme) {
  const permissions = ["clipboard-read", "clipboard-write"];
  const context = await browser.newContext({ viewport: devices[device], colorScheme: scheme, permissions });
  const page = await context.newPage();
  page.setDefaultTimeout(120_000);
  /** @type {string[]} */
  const complaints = [];
  page.on("pageerror", (error) => complaints.push(error.message));
  page.on("console", (message) => message.text().includes("404") || complaints.push(message.text()));
  page.on("request", (request) => {
    if (!request.url().startsWith(server)) complaints.push(`requested ${request.url()}`);
    if (request.headers().referer) complaints.push(`sent a referrer to ${request.url()}`);
  });

  /** @param {string} name */
  const inspect = async (name) => {
    if (screenshots) await page.screenshot({ path: `${screenshots}/${name}-${device}-${scheme}.png`, fullPage: true });
    const faults = await page.evaluate(layoutFaults);
    await page.evaluate(axe.source);
    const { violations } = await page.evaluate("axe.run({ resultTypes: ['violations'], rules: { 'target-size': { enabled: true } } })");
    faults.push(...violations.map(({ id, nodes }) => `${id} at ${nodes[0].target}: ${nodes[0].failureSummary}`));
    complaints.push(...faults.map((fault) => `${name}: ${fault}`));
  };
  /** @param {string} name */
  const follow = async (name) => {
    await Promise.all([page.waitForEvent("load"), page.getByRole("link", { name, exact: true }).click()]);
  };

  await page.goto(`${server}/nowhere`);
  await inspect("missing");
  await page.goto(superseded);
  await inspect("superseded");
  await follow("pinset");
  await inspect("home");
  await follow("downstream/engine");
  await inspect("repository");

  await page.goto(run);
  const seen = await page.evaluate(measureGrid);
  await inspect("run");

  await page.keyboard.press("Tab");
  await page.locator(".grid a[tabindex='0']").focus();
  const moves = ["Control+End", "PageUp", "PageUp", "PageUp", "ArrowUp", "ArrowLeft", "Home", "Control+Home", "Control+End"];
  for (const key of moves) {
    await page.keyboard.press(key);
    const hidden = await page.evaluate(hiddenAroundFocus);
    complaints.push(...hidden.map((what) => `after ${key}, the ${what} is hidden`));
  }
  await Promise.all([page.waitForEvent("load"), page.keyboard.press("Enter")]);
  await inspect("cell");
  const hunk = await page.locator(".sides pre").last().textContent();
  await page.getByRole("button", { name: "Copy" }).click();
  const copied = await page.evaluate(() => navigator.clipboard.readText());

  await follow("Whole run");
  const [download] = await Promise.all([page.waitForEvent("download"), page.getByText("Download JSON").click()]);
  await context.close();
  return { device, scheme, complaints, ...seen, hunk, copied, download: download.suggestedFilename() };
}

(async () => {
  const browser = await chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
  try {
    const seen = [];
    for (const device of Object.keys(devices)) {
      seen.push(await look(browser, device, "light"), await look(browser, device, "dark"));
    }
    console.log(JSON.stringify(seen));
  } finally {
    await browser.close();
  }
})();
