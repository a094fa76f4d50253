// Plays the person in `pinset setup`. Prints what they saw, as JSON.
// Usage: node setup.js CHROMIUM URL [SCREENSHOT_FOLDER]
const { chromium } = require("playwright-core");

(async () => {
  const [executablePath, url, screenshots] = process.argv.slice(2);
  const browser = await chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
  try {
    const page = await browser.newPage();
    const seen = { errors: [] };
    page.on("console", (message) => message.type() === "error" && seen.errors.push(message.text()));
    const read = async (name, heading) => {
      await page.getByRole("heading", { name: heading }).waitFor();
      seen[name] = await page.locator("body").innerText();
      if (screenshots) await page.screenshot({ path: `${screenshots}/setup-${name}.png` });
    };

    await page.goto(url);
    await read("start", "Register the pinset App");
    await page.getByRole("button", { name: "Continue to GitHub" }).click();
    await page.getByRole("button", { name: "Create GitHub App" }).click();
    await read("done", "The App is registered");
    const [tab] = await Promise.all([page.waitForEvent("popup"), page.getByRole("link").click()]);
    await tab.getByRole("heading", { name: "Install pinset" }).waitFor();
    await read("afterwards", "The App is registered");
    console.log(JSON.stringify(seen));
  } finally {
    await browser.close();
  }
})();
