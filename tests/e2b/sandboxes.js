import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { Interpreter, Sandbox, Template, Volume } from "./sdk.js";
import { everyItem, fails, isCurrent, sh, until } from "./sdk.js";

export async function createConnectAndKill() {
  const before = Date.now();
  const sandbox = await Sandbox.create({
    metadata: { a: "é" },
    envs: { A: "1" },
    timeoutMs: 90_000,
  });
  assert.equal(await sh(sandbox, "pwd; echo ~ $A; ls -A"), "/home/user\n/home/user 1\n");
  const info = await sandbox.getInfo();
  assert.deepEqual(
    [
      info.sandboxId,
      info.templateId,
      info.metadata,
      info.state,
      info.memoryMB,
      info.allowInternetAccess,
    ],
    [sandbox.sandboxId, "base", { a: "é" }, "running", 2048, false],
  );
  assert(before <= info.startedAt && info.startedAt <= Date.now());
  assert(Math.abs(info.endAt - info.startedAt - 90_000) < 5000);

  const again = await Sandbox.connect(sandbox.sandboxId, { timeoutMs: 1000 });
  assert.deepEqual((await again.getInfo()).endAt, info.endAt);
  assert.equal(await sh(again, "echo $A"), "1\n");
  assert.equal(await again.isRunning(), true);

  assert.deepEqual([await sandbox.kill(), await sandbox.kill()], [true, false]);
  assert.equal(await again.isRunning(), false);
  await assert.rejects(sh(again, "true"), isCurrent ? /was not found/ : /not running/);
  await assert.rejects(again.files.read("a"), /was not found/);
  await fails(Sandbox.connect(sandbox.sandboxId), "SandboxNotFoundError", /not found/);
}

export async function listByMetadata() {
  const odd = { "a b&c": "1+1=2 %41 é" };
  const made = [];
  for (const metadata of [odd, { team: "x" }, { ...odd, team: "x" }, {}, {}])
    made.push((await Sandbox.create({ metadata })).sandboxId);
  await Sandbox.pause(made[1]);
  const ids = async (options) =>
    (await everyItem(Sandbox.list(options))).map((info) => info.sandboxId).sort();
  const those = (...places) => places.map((place) => made[place]).sort();
  assert.deepEqual(await ids({ limit: 2 }), those(0, 1, 2, 3, 4));
  assert.equal((await Sandbox.list({ limit: 2 }).nextItems()).length, 2);
  assert.deepEqual(await ids({ query: { metadata: odd } }), those(0, 2));
  assert.deepEqual(await ids({ query: { metadata: { ...odd, team: "x" } } }), those(2));
  assert.deepEqual(await ids({ query: { metadata: { team: "y" } } }), []);
  assert.deepEqual(await ids({ query: { state: ["paused"] } }), those(1));
  assert.deepEqual(await ids({ query: { state: ["running"] } }), those(0, 2, 3, 4));
  if (!isCurrent) return;
  assert.deepEqual(await ids({ order: "asc", limit: 1 }), those(0, 1, 2, 3, 4));
  assert.deepEqual(await ids({ query: { startedAfter: new Date(Date.now() + 5000) } }), []);
  const twice = await Promise.all([1, 2].map(() => Sandbox.create({ idempotencyKey: "once" })));
  assert.equal(twice[0].sandboxId, twice[1].sandboxId);
}

export async function timeouts() {
  const [killed, paused] = await Promise.all([
    Sandbox.create(),
    Sandbox.create({ lifecycle: { onTimeout: "pause", autoResume: true } }),
  ]);
  await paused.files.write("kept", "yes");
  const waiting = await killed.commands.run("sleep 100", { background: true, timeoutMs: 0 });
  await killed.setTimeout(1000);
  await paused.setTimeout(1000);
  // Nothing asks about this one meanwhile, so the daemon ends it unprompted.
  await assert.rejects(waiting.wait(), /has timed out/);
  await until(async () => !(await killed.isRunning()));
  await fails(killed.getInfo(), "SandboxNotFoundError", /not found/);
  await until(async () => (await paused.getInfo()).state === "paused");
  assert.equal(await paused.files.read("kept"), "yes");
  assert.equal((await paused.getInfo()).state, "running");
  await assert.rejects(paused.setTimeout(48 * 3600_000), /from 0 to 86400/);
}

export async function metrics() {
  const sandbox = await Sandbox.create();
  await sh(sandbox, "head -c 20M /dev/urandom >big");
  const hog = "x = bytearray(b'x') * (60 << 20); open('full', 'w'); sum(range(10**10))";
  await sandbox.commands.run(`python3 -c "${hog}"`, { background: true });
  await until(() => sandbox.files.exists("full"));
  await until(async () => (await sandbox.getMetrics())[0].cpuUsedPct > 1);
  const [sample] = await sandbox.getMetrics();
  assert(sample.memUsed > 60 << 20 && sample.memUsed < 200 << 20, JSON.stringify(sample));
  assert(sample.diskUsed > 20 << 20 && sample.diskUsed < 25 << 20, JSON.stringify(sample));
  assert.deepEqual([sample.memTotal, sample.diskTotal], [2 * 2 ** 30, 5 * 2 ** 30]);
  assert.deepEqual(await sandbox.getMetrics({ end: new Date(Date.now() - 60_000) }), []);
}

export async function pauseAndResume() {
  const sandbox = await Interpreter.create();
  await sandbox.files.write("kept", "yes");
  await sandbox.runCode("x = 41");
  await sandbox.runCode("let y = 1", { language: "js" });
  const waiting = await sandbox.commands.run("sleep 100", { background: true });
  assert.deepEqual([await sandbox.pause(), await sandbox.pause()], [true, false]);
  await assert.rejects(waiting.wait(), /was paused/);
  assert.equal(await sandbox.isRunning(), false);
  await assert.rejects(sh(sandbox, "true"), isCurrent ? /it is paused/ : /not running/);
  await sandbox.connect();
  assert.deepEqual(await sandbox.commands.list(), []);
  assert.equal(await sh(sandbox, "cat kept"), "yes");
  assert.equal((await sandbox.runCode("x + 1")).text, "42");
  const lost = await sandbox.runCode("typeof y", { language: "js" });
  assert.equal(lost.text, "'undefined'");
  assert.match(lost.logs.stderr.join(""), /variables were lost/);
}

export async function snapshotsAndForks() {
  const sandbox = await Sandbox.create({ envs: { A: "1" } });
  await sh(sandbox, "mkdir folder; echo one >folder/file");
  const waiting = await sandbox.commands.run("cat", { background: true, stdin: true });
  const snapshot = await sandbox.createSnapshot({ name: "first" });
  await sh(sandbox, "echo two >folder/file");
  const forks = await sandbox.fork({ count: 2 });
  await sh(forks[0], "mv folder moved; echo three >moved/file");
  const contents = await Promise.all(
    [sandbox, ...forks].map((one) => sh(one, "cat */file; echo $A")),
  );
  assert.deepEqual(contents, ["two\n1\n", "three\n1\n", "two\n1\n"]);
  await waiting.sendStdin("alive");
  await waiting.closeStdin();
  assert.equal((await waiting.wait()).stdout, "alive");

  assert.deepEqual(await everyItem(sandbox.listSnapshots()), [snapshot]);
  assert.deepEqual(await everyItem(forks[0].listSnapshots()), []);
  assert.equal((await everyItem(Sandbox.list())).length, 3);
  await sandbox.kill();
  const restored = async (template) => sh(await Sandbox.create(template), "cat */file; echo $A");
  assert.equal(await restored(snapshot.snapshotId), "one\n1\n");
  assert.equal(await restored("first"), "one\n1\n");
  await forks[0].createSnapshot({ name: "first" });
  assert.equal(await restored("first"), "three\n1\n");
  assert.equal(await restored(snapshot.snapshotId), "one\n1\n");
  assert.equal(await Sandbox.kill(snapshot.snapshotId), false);
  assert.equal(await Sandbox.deleteSnapshot(snapshot.snapshotId), true);
  assert.equal(await Sandbox.deleteSnapshot(snapshot.snapshotId), false);
  await assert.rejects(Sandbox.create(snapshot.snapshotId), /there is no template or snapshot/);
}

export async function whatIsNotServed() {
  const sandbox = await Interpreter.create();
  const refused = (promise, what) => assert.rejects(promise, new RegExp(`does not serve.*${what}`));
  await refused(Template.build(Template().fromBaseImage(), "mine"), "templates");
  await refused(Volume.create("data"), "/volumes");
  await refused(sh(sandbox, "id", { user: "root" }), "user 'root'.*--as-root");
  await refused(sandbox.files.read("a", { user: "ada" }), "user 'ada'");
  await refused(sandbox.files.list(".", { user: "root" }), "user 'root'");
  // The older SDK shows only the status of this call.
  await assert.rejects(sandbox.runCode("1", { language: "r" }), isCurrent ? /language 'r'/ : /501/);
  await refused(sandbox.updateNetwork({ allowInternetAccess: false }), "network");
  await refused(Sandbox.create({ network: { allowOut: ["a.invalid"] } }), "list of hosts");
  await refused(Sandbox.create({ network: { denyOut: ["192.0.2.1"] } }), "list of hosts");
  await refused(Sandbox.create({ network: { maskRequestHost: "a" } }), "network.maskRequestHost");
  await refused(Sandbox.create({ volumeMounts: { "/data": "data" } }), "volumeMounts");
  await assert.rejects(sandbox.files.write("a", "", { metadata: { a: "b" } }), /metadata requires/);
  await assert.rejects(Sandbox.create("ubuntu"), /404.*the templates are base.*--e2b-template/);
  await assert.rejects(Sandbox.create({ metadata: { a: "x".repeat(40_000) } }), /at most 32K/);
  await assert.rejects(Sandbox.create({ envs: { "A=B": "" } }), /cannot be a variable/);
  assert.equal(await sh(sandbox, "echo fine", { user: "user" }), "fine\n");
  assert.equal((await everyItem(Sandbox.list())).length, 1);
}

/** Makes a sandbox or connects to one, and gives what a command prints there, or why it fails. */
export async function outputOf({ command, user, connect, ...options }) {
  try {
    const sandbox = await (connect ? Sandbox.connect(connect, options) : Sandbox.create(options));
    return { id: sandbox.sandboxId, stdout: await sh(sandbox, command, { user }) };
  } catch (error) {
    return { error: error.message };
  }
}

export async function manyAtOnce(count) {
  const sandboxes = await Promise.all(
    Array.from({ length: count }, () => Sandbox.create({ retries: 0 })),
  );
  const handles = await Promise.all(
    sandboxes.map((one) =>
      one.commands.run("cat >mine; cat mine", { background: true, stdin: true }),
    ),
  );
  await Promise.all(
    handles.map(async (handle, place) => {
      await handle.sendStdin(sandboxes[place].sandboxId);
      await handle.closeStdin();
      assert.equal((await handle.wait()).stdout, sandboxes[place].sandboxId);
      assert.equal(await sandboxes[place].kill(), true);
    }),
  );
}

/** For the benchmark: the milliseconds of each step, in rounds 50 ms apart, once Node.js is warm. */
export async function timedRounds(count) {
  const rounds = [];
  for (let round = -100; round < count; round++) {
    if (round >= 0) await sleep(50);
    const times = [performance.now()];
    const sandbox = await Sandbox.create();
    times.push(performance.now());
    await sandbox.commands.run("true");
    times.push(performance.now());
    await sandbox.kill();
    times.push(performance.now());
    if (round >= 0) rounds.push(times.slice(1).map((time, place) => time - times[place]));
  }
  return rounds;
}

export async function commandsBesideAPause() {
  for (let round = 0; round < 10; round++) {
    const sandbox = await Sandbox.create();
    let started = 0;
    const loop = async () => {
      for (;;) started += await sh(sandbox, "nohup sleep 77 >/dev/null 2>&1 &").then(() => 1);
    };
    const loops = Promise.allSettled([loop(), loop(), loop(), loop()]);
    await until(() => started > round);
    await sandbox.pause();
    await loops;
    assert.equal((await sandbox.getMetrics())[0].memUsed, 0);
  }
}
