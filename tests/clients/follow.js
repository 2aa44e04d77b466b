// Keeps a page open in headless Chromium. For each line of input, it waits until the page shows that
// text, and prints how often the page has been loaded.
// Usage: node follow.js CHROMIUM URL
import { createInterface } from "node:readline";
import { chromium } from "playwright-core";

const [executablePath, url] = process.argv.slice(2);
const browser = await chromium.launch({ executablePath });
try {
  const page = await browser.newPage();
  page.setDefaultTimeout(60_000);
  let loads = 0;
  page.on("load", () => loads++);
  const connected = page.waitForEvent("console", (message) => message.text().includes("connected."));
  await page.goto(url);
  await connected;
  for await (const text of createInterface({ input: process.stdin })) {
    await page.getByText(text).waitFor();
    console.log(loads);
  }
} finally {
  await browser.close();
}
