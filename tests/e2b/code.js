import assert from "node:assert/strict";
import { Interpreter, fails, isCurrent, sh, until } from "./sdk.js";

export async function cells() {
  const sandbox = await Interpreter.create({ envs: { A: "1" } });
  const first = await sandbox.runCode(
    "import os, sys\nx = 6\nprint('é', x)\nprint('bad', file=sys.stderr)",
  );
  assert.deepEqual(
    [first.logs, first.results, first.executionCount],
    [{ stdout: ["é 6\n"], stderr: ["bad\n"] }, [], 1],
  );
  assert.equal((await sandbox.runCode("x * 7")).text, "42");
  assert.equal((await sandbox.runCode("'y' * 10000")).text.length, 10_002);
  const variables = "os.environ['A'], os.environ.get('B'), os.getcwd()";
  assert.equal(
    (await sandbox.runCode(variables, { envs: { B: "2" } })).text,
    "('1', '2', '/home/user')",
  );
  assert.equal((await sandbox.runCode(variables)).text, "('1', None, '/home/user')");

  const { error } = await sandbox.runCode("def f():\n    return 1 / 0\nf()");
  assert.deepEqual([error.name, error.value], ["ZeroDivisionError", "division by zero"]);
  assert.match(error.traceback, /return 1 \/ 0/);

  const wait =
    "import time\nprint('early')\nwhile not os.path.exists('go'): time.sleep(0.01)\nprint(end='late')";
  const streamed = await sandbox.runCode(wait, { onStdout: () => sandbox.files.write("go", "") });
  assert.deepEqual(streamed.logs.stdout, ["early\n", "late"]);

  await fails(sandbox.runCode("while True: pass", { timeoutMs: 500 }), "TimeoutError", /timed out/);
  assert.equal((await sandbox.runCode("x")).text, "6");
  assert.match(
    (await sandbox.runCode("os._exit(3)")).error.value,
    /status 3, and its variables were lost/,
  );
  assert.equal((await sandbox.runCode("x")).error.name, "NameError");
}

export async function javascript() {
  const sandbox = await Interpreter.create({ envs: { A: "1" } });
  const run = (code, options) => sandbox.runCode(code, { language: "javascript", ...options });
  assert.deepEqual((await run("const x = await 6; console.log('é', x)")).logs.stdout, ["é 6\n"]);
  assert.equal(
    (await run("x * 7 + process.env.A + process.env.B", { envs: { B: "2" } })).text,
    "'4212'",
  );
  assert.deepEqual((await run("({ a: [1] })")).results[0].json, { a: [1] });
  assert.deepEqual((await run("[{ a: 1 }, { a: 2 }]")).results[0].data, { a: [1, 2] });
  const page = await run(
    "display({ [Symbol.for('Jupyter.display')]: () => ({ 'text/html': '<b>' }) })",
  );
  assert.deepEqual([page.results[0].html, page.results[0].isMainResult], ["<b>", false]);
  const { error } = await run("null.a");
  assert.deepEqual([error.name, /reading 'a'/.test(error.value)], ["TypeError", true]);
  await fails(run("for (;;);", { timeoutMs: 500 }), "TimeoutError", /timed out/);
  assert.equal((await run("x")).text, "6");
}

export async function contexts() {
  const sandbox = await Interpreter.create();
  await sandbox.files.makeDir("work");
  const python = await sandbox.createCodeContext({ cwd: "work" });
  const node = await sandbox.createCodeContext({ language: "javascript" });
  assert.deepEqual(
    [python.language, python.cwd, node.language],
    ["python", "/home/user/work", "javascript"],
  );
  await sandbox.runCode("x = 'default'");
  await sandbox.runCode("import os; x = os.getcwd()", { context: python });
  await sandbox.runCode("let x = 'node'", { context: node });
  const values = () =>
    Promise.all(
      [undefined, python, node].map(async (context) => {
        const { text, error } = await sandbox.runCode("x", { context });
        return text ?? error.name;
      }),
    );
  assert.deepEqual(await values(), ["'default'", "'/home/user/work'", "'node'"]);
  await sandbox.restartCodeContext(python);
  assert.deepEqual(await values(), ["'default'", "NameError", "'node'"]);

  await assert.rejects(
    sandbox.createCodeContext({ cwd: "/none" }),
    isCurrent ? /cannot start in \/none/ : /400/,
  );
  await sandbox.removeCodeContext(node);
  await until(async () => (await sh(sandbox, "pgrep -xc node || true")) === "0\n");
  const listed = (await sandbox.listCodeContexts()).map(({ id }) => id);
  assert.deepEqual(listed, ["python", "javascript", python.id]);
  await fails(sandbox.runCode("1", { context: node }), "NotFoundError", /no context/);
}

export async function plotsAndTables() {
  const sandbox = await Interpreter.create();
  const { results, error } = await sandbox.runCode(`
import matplotlib.pyplot as plt, pandas as pd
from IPython.display import Markdown
plt.plot([1, 2]); plt.show()
display(Markdown("# Title"), {"a": [1]})
pd.DataFrame({"n": range(100), "x": [0.1234567890123, None] * 50})`);
  assert.equal(error, undefined);
  const [plot, markdown, object, table] = results;
  assert.deepEqual(
    results.map((result) => result.isMainResult),
    [false, false, false, true],
  );
  assert.equal(Buffer.from(plot.png, "base64").toString("latin1", 1, 4), "PNG");
  assert.deepEqual([markdown.markdown, object.json], ["# Title", { a: [1] }]);
  assert.deepEqual([table.data.n.length, table.data.x.slice(0, 2)], [100, [0.1234567890123, null]]);
  assert.match(table.html, /<table/);
}
