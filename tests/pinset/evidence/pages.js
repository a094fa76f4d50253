// Opens a run page on a desktop and a phone, light and dark, and prints what it saw.
// Usage: node pages.js CHROMIUM URL [FOLDER FOR SCREENSHOTS]
const { chromium } = require("playwright-core");

const [executablePath, url, screenshots] = process.argv.slice(2);
const devices = { desktop: { width: 1280, height: 900 }, phone: { width: 390, height: 844 } };

// Runs in the page.
function measureGrid() {
  const luminance = (colour) => {
    const linear = (c) => (c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4);
    const [r, g, b] = colour.match(/[\d.]+/g).map((c) => linear(c / 255));
    return 0.2126 * r + 0.7152 * g + 0.0722 * b;
  };
  const background = (element) => {
    const colour = getComputedStyle(element).backgroundColor;
    return colour === "rgba(0, 0, 0, 0)" ? background(element.parentElement) : luminance(colour);
  };
  const contrast = (element) => {
    const pair = [luminance(getComputedStyle(element).color), background(element)];
    return (Math.max(...pair) + 0.05) / (Math.min(...pair) + 0.05);
  };

  const cells = [...document.querySelectorAll(".grid tbody a")];
  const signs = {};
  for (const cell of cells) {
    const state = cell.getAttribute("aria-label").split(": ").pop();
    signs[state] = [...new Set([...(signs[state] ?? []), cell.textContent])];
  }
  const allTagsInSight = cells.at(-1).getBoundingClientRect().right <= innerWidth;
  const scroller = document.querySelector(".grid").parentElement;
  scroller.scrollLeft = scroller.scrollWidth;
  const pinStaysInSight = document.querySelector(".grid tbody th").getBoundingClientRect().left >= 0;
  scroller.scrollLeft = 0;
  return {
    cells: cells.length,
    signs,
    allTagsInSight,
    pinStaysInSight,
    darkBackground: background(document.body) < 0.5,
    lowestContrast: Math.min(...[...document.querySelectorAll("body *")].map(contrast)),
  };
}

async function look(browser, device, scheme) {
  const page = await browser.newPage({ viewport: devices[device], colorScheme: scheme });
  const seen = { device, scheme, complaints: [], pageScrollsSideways: [], foreignElements: [] };
  page.on("console", (message) => seen.complaints.push(message.text()));
  page.on("request", (request) => {
    if (!request.url().startsWith(url)) seen.complaints.push(`requested ${request.url()}`);
    if (request.headers().referer) seen.complaints.push(`sent a referrer to ${request.url()}`);
  });
  const inspect = async (name) => {
    seen.pageScrollsSideways.push(await page.evaluate(() => document.documentElement.scrollWidth > innerWidth));
    seen.foreignElements.push(await page.locator("script, img").count());
    if (screenshots) await page.screenshot({ path: `${screenshots}/${name}-${device}-${scheme}.png`, fullPage: true });
  };

  await page.goto(url);
  Object.assign(seen, await page.evaluate(measureGrid));
  await inspect("run");

  await page.locator(".grid tbody a").last().click();
  await page.waitForURL(/\/cells\//);
  seen.hunk = await page.locator("pre").last().textContent();
  await inspect("cell");

  await page.getByText("Whole run").click();
  const [download] = await Promise.all([page.waitForEvent("download"), page.getByText("Download JSON").click()]);
  seen.download = download.suggestedFilename();
  await page.close();
  return seen;
}

(async () => {
  const browser = await chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
  try {
    const seen = [];
    for (const device of Object.keys(devices)) {
      for (const scheme of ["light", "dark"]) seen.push(await look(browser, device, scheme));
    }
    console.log(JSON.stringify(seen));
  } finally {
    await browser.close();
  }
})();
