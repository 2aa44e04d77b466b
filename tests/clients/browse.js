// Opens a page in headless Chromium, waits until it shows a text, and takes a screenshot.
// Usage: node browse.js CHROMIUM URL TEXT SCREENSHOT
import { chromium } from "playwright-core";

const [executablePath, url, text, path] = process.argv.slice(2);
const browser = await chromium.launch({ executablePath });
try {
  const page = await browser.newPage({ viewport: { width: 800, height: 400 } });
  page.setDefaultTimeout(120_000);
  await page.goto(url);
  await page.getByText(text).waitFor();
  await page.screenshot({ path });
} finally {
  await browser.close();
}
