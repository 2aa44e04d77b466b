import assert from "node:assert/strict";
import http from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { Sandbox, fails, isCurrent, sh, until } from "./sdk.js";

export async function streams() {
  const sandbox = await Sandbox.create({ envs: { A: "1", B: "1" } });
  await sandbox.files.makeDir("a b");
  const script = 'echo "$A$B é $PWD"; echo bad >&2; read -r line; echo "got $line"; exit 3';
  let seen = "";
  const options = { envs: { B: "2" }, cwd: "a b", stdin: true, background: true };
  const handle = await sandbox.commands.run(script, {
    ...options,
    onStdout: (text) => void (seen += text),
  });
  await until(() => seen === "12 é /home/user/a b\n");
  await sandbox.commands.sendStdin(handle.pid, "this\n");
  await assert.rejects(handle.wait(), {
    exitCode: 3,
    stderr: "bad\n",
    stdout: "12 é /home/user/a b\ngot this\n",
  });

  assert.equal(await sh(sandbox, "cat; echo no input"), "no input\n");
  assert.equal(await sh(sandbox, "pwd", { cwd: "~/a b" }), "/home/user/a b\n");
  assert.equal(await sh(sandbox, "echo early > >(sleep 0.02; cat)"), "early\n");
  await fails(
    sh(sandbox, "true", { cwd: "/none" }),
    "InvalidArgumentError",
    /cannot start in \/none/,
  );
  await fails(
    sh(sandbox, `: ${"x".repeat(140_000)}`),
    "InvalidArgumentError",
    /write the script to a file/,
  );
}

export async function noOutputIsLost() {
  const sandbox = await Sandbox.create();
  let calls = 0;
  // A reader that lags must slow the command down, and not miss a part.
  const onStdout = () => (++calls < 20 ? sleep(50) : undefined);
  const lines = (await sh(sandbox, "seq 3000000", { onStdout })).split("\n");
  assert.equal(lines.length, 3_000_001);
  assert(lines.slice(0, -1).every((line, place) => line === String(place + 1)));
}

export async function backgroundAndSignals() {
  const sandbox = await Sandbox.create();
  const first = await sandbox.commands.run("echo $$ >pid; cat", { background: true, stdin: true });
  await until(() => sandbox.files.exists("pid"));
  await until(async () => (await sandbox.files.read("pid")) === `${first.pid}\n`);
  await first.disconnect();
  const other = await Sandbox.connect(sandbox.sandboxId);
  const listed = (await other.commands.list()).map(({ pid, args }) => [pid, args.at(-1)]);
  assert.deepEqual(listed, [[first.pid, "echo $$ >pid; cat"]]);
  const followers = await Promise.all([1, 2].map(() => other.commands.connect(first.pid)));
  await other.commands.sendStdin(first.pid, "one ");
  if (isCurrent) {
    const input = other.commands.streamInput(first.pid);
    await input.send("two");
    await until(() => followers[0].stdout === "one two");
    await input.close();
  } else {
    await other.commands.sendStdin(first.pid, "two");
  }
  await other.commands.closeStdin(first.pid);
  for (const follower of followers) assert.equal((await follower.wait()).stdout, "one two");
  await fails(other.commands.connect(first.pid), "NotFoundError", /no command with the pid/);

  const tree = await sandbox.commands.run("sleep 101 & touch forked; wait", { background: true });
  await until(() => sandbox.files.exists("forked"));
  await assert.rejects(sandbox.commands.sendStdin(tree.pid, "x"), /start it with stdin: true/);
  assert.equal(await tree.kill(), true);
  await assert.rejects(tree.wait(), { exitCode: -1, error: /^signal: 9/ });
  assert.equal(await tree.kill(), false);
  const sleepers = async () => (await sh(sandbox, "pgrep -xc sleep || true")).trim();
  await until(async () => (await sleepers()) === "0");

  await fails(sh(sandbox, "sleep 102", { timeoutMs: 500 }), "TimeoutError", /./);
  await until(async () => (await sleepers()) === "0");

  // What a command leaves running goes on, even if it still writes to that command's stdout.
  await sh(sandbox, "(until test -e go; do sleep 0.01; done; seq 100000 && touch done) &");
  await sandbox.files.write("go", "");
  await until(() => sandbox.files.exists("done"));
}

export async function terminals() {
  const sandbox = await Sandbox.create();
  let screen = "";
  const onData = (bytes) => void (screen += Buffer.from(bytes));
  const terminal = await sandbox.pty.create({ cols: 100, rows: 30, onData });
  const type = (text) => sandbox.pty.sendInput(terminal.pid, Buffer.from(text));
  await type("stty size; echo $TERM\n");
  await until(() => screen.includes("30 100\r\nxterm-256color"));
  await sandbox.pty.resize(terminal.pid, { cols: 50, rows: 10 });
  await terminal.disconnect();
  const again = await sandbox.pty.connect(terminal.pid, { onData });
  await type("sh -c 'stty size; exec sleep 100'\n");
  await until(() => screen.includes("10 50"));
  await type("\x03");
  await until(() => screen.includes("^C"));
  await type("exit 5\n");
  await assert.rejects(again.wait(), { exitCode: 5 });

  const second = await sandbox.pty.create({ cols: 80, rows: 24, onData });
  await sandbox.pty.sendInput(second.pid, Buffer.from("sh -c 'touch busy; exec sleep 100'\n"));
  await until(() => sandbox.files.exists("busy"));
  assert.equal(await sandbox.pty.kill(second.pid), true);
  await assert.rejects(second.wait());
  assert.equal(await sh(sandbox, "pgrep -xc sleep || true"), "0\n");
}

/** Not every resolver knows that all names under localhost are this machine. */
const get = (host, headers = {}, path = "/") =>
  new Promise((resolve, reject) => {
    const options = {
      host: "127.0.0.1",
      port: host.split(":")[1],
      path,
      headers: { host, ...headers },
    };
    http
      .get(options, async (reply) => resolve([reply.statusCode, (await reply.toArray()).join("")]))
      .on("error", reject);
  });

const ECHO = `
import http.server
class Echo(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(f"{self.path} {sorted(map(str.lower, self.headers))}".encode())
http.server.HTTPServer(("127.0.0.1", 3000), Echo).serve_forever()`;

export async function ports() {
  const start = async (options) => {
    const sandbox = await Sandbox.create(options);
    await sandbox.files.write("echo.py", ECHO);
    await sandbox.commands.run("python3 echo.py", { background: true });
    const token = { "E2B-Traffic-Access-Token": sandbox.trafficAccessToken };
    await until(async () => (await get(sandbox.getHost(3000), token))[0] === 200);
    return [sandbox, token];
  };
  const [usual, token] = await start();
  const echoed = [200, "/ ['connection', 'host']"];
  assert.deepEqual(await get(usual.getHost(3000)), echoed);
  assert.equal((await get(usual.getHost(3001)))[0], 502);
  const bare = usual.getHost(3000).replace(/\.[0-9a-f]{32}\./, ".");
  assert.equal((await get(bare))[0], 401);
  assert.deepEqual(await get(bare, token), echoed);
  assert.deepEqual(await get(bare, {}, `/?sandbox_token=${usual.trafficAccessToken}`), echoed);
  const routed = { ...token, "E2b-Sandbox-Id": usual.sandboxId, "E2b-Sandbox-Port": "3000" };
  assert.deepEqual(await get(`localhost:${bare.split(":")[1]}`, routed), echoed);

  const [closed] = await start({ network: { allowPublicTraffic: false } });
  assert.equal((await get(closed.getHost(3000)))[0], 401);
  assert.equal((await get(closed.getHost(3000), token))[0], 401);
  assert.equal((await get(usual.getHost(3000).replace(usual.sandboxId, closed.sandboxId)))[0], 401);
  const [open] = await start({ network: { allowPublicTraffic: true } });
  assert.deepEqual(await get(bare.replace(usual.sandboxId, open.sandboxId)), echoed);
}
