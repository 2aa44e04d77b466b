// The SDKs of the folder that $SDK names, and what the scenarios share.
import assert from "node:assert/strict";
import { createRequire } from "node:module";
import { setTimeout as sleep } from "node:timers/promises";

// Without these, the SDKs would call E2B's own service.
for (const name of ["E2B_API_URL", "E2B_SANDBOX_URL"])
  assert.match(process.env[name], /^http:\/\/127\.0\.0\.1:\d+$/);

const require = createRequire(new URL(`${process.env.SDK}/`, import.meta.url));
export const { Sandbox, Template, Volume } = require("e2b");
export const { Sandbox: Interpreter } = require("@e2b/code-interpreter");
export const isCurrent = process.env.SDK === "current";

export const sh = async (sandbox, command, options) =>
  (await sandbox.commands.run(command, options)).stdout;

export const fails = (promise, name, message) => assert.rejects(promise, { name, message });

export async function until(condition) {
  for (const deadline = Date.now() + 60_000; !(await condition()); await sleep(20))
    assert(Date.now() < deadline, `never: ${condition}`);
}

export async function everyItem(pages) {
  const items = [];
  while (pages.hasNext) items.push(...(await pages.nextItems()));
  return items;
}
