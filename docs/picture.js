// @ts-check
// Makes docs/page.png, the README's picture, from the demo. Needs Chromium and playwright-core:
//   NODE_PATH=…/node_modules node docs/picture.js "$(command -v chromium)"
const { spawn } = require("node:child_process");
const { join } = require("node:path");
const { createInterface } = require("node:readline");
const { chromium } = require("playwright-core");

/** @param {string} url */
async function photograph(url) {
  const browser = await chromium.launch({ executablePath: process.argv[2] });
  try {
    const page = await browser.newPage({ viewport: { width: 1000, height: 600 }, deviceScaleFactor: 1.5 });
    await page.goto(url);
    await page.screenshot({ path: join(__dirname, "page.png"), fullPage: true });
  } finally {
    await browser.close();
  }
}

(async () => {
  const demo = spawn("cargo", ["run", "--quiet", "--example", "demo"], {
    cwd: __dirname,
    env: { ...process.env, PINSET_DEMO_STAYS: "1" },
    stdio: ["pipe", "pipe", "inherit"],
  });
  try {
    for await (const line of createInterface(demo.stdout)) {
      if (/^http:\S+\/repos\//.test(line)) return await photograph(line);
    }
    throw new Error("the demo printed no address");
  } finally {
    demo.stdin.end();
  }
})();
