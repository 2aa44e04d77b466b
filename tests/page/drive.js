// Opens Chromium. Each line of the input is the body of an async function as JSON, which gets `page`,
// `browser` and `faults`. Each line of the output is what it gave.
// Usage: node drive.js CHROMIUM
import { createInterface } from "node:readline";
import axe from "axe-core";
import { chromium } from "playwright-core";

const AsyncFunction = (async () => {}).constructor;
const browser = await chromium.launch({ executablePath: process.argv[2] });
const page = await (await browser.newContext({ viewport: { width: 1280, height: 800 } })).newPage();
page.setDefaultTimeout(1000 * Number(process.env.TEST_PATIENCE ?? 60));

const errors = [];
page.on("pageerror", (error) => errors.push(error.message));
page.on("dialog", (dialog) => errors.push(`a script ran: ${dialog.message()}`));

async function faults() {
  await page.evaluate(axe.source);
  const { violations } = await page.evaluate("axe.run({ iframes: false })");
  const spills = await page.evaluate("document.documentElement.scrollWidth > innerWidth");
  return [
    ...(spills ? ["it is wider than the window"] : []),
    ...violations
      .filter(({ impact }) => impact === "serious" || impact === "critical")
      .map(({ id, nodes }) => `${id}: ${nodes[0].html} ${nodes[0].failureSummary}`),
  ];
}

for await (const line of createInterface({ input: process.stdin })) {
  const run = new AsyncFunction("page", "browser", "faults", JSON.parse(line));
  const value = await run(page, browser, faults).catch((error) => void errors.push(error.message));
  console.log(JSON.stringify({ value: value ?? null, errors: errors.splice(0) }));
}
await browser.close();
