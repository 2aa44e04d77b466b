import assert from "node:assert/strict";
import { createHash, randomBytes } from "node:crypto";
import { Sandbox, fails, sh, until } from "./sdk.js";

export async function readAndWrite() {
  const sandbox = await Sandbox.create();
  const { files } = sandbox;
  const written = await files.write("deep/er/a.txt", "é\r\n");
  assert.deepEqual(
    [written.name, written.path, written.type],
    ["a.txt", "/home/user/deep/er/a.txt", "file"],
  );
  assert.equal(await files.read("~/deep/er/a.txt"), "é\r\n");

  const names = [
    'quo"te',
    "sp ace+plus&amp",
    "日本語",
    "semi;colon=1",
    "back\\slash",
    "-rf",
    "100%",
    "/tmp/absolute",
  ];
  await files.write(names.map((path) => ({ path, data: `\r\n--${path}\r\n` })));
  for (const path of names) assert.equal(await files.read(path), `\r\n--${path}\r\n`);

  const bytes = randomBytes(300_000);
  for (const options of [{}, { useOctetStream: true }, { gzip: true }]) {
    await files.write("bytes", new Blob([bytes]), options);
    assert(bytes.equals(await files.read("bytes", { format: "bytes" })));
    await files.write("bytes", "", options);
    assert.equal(await files.read("bytes"), "");
  }

  await sh(sandbox, "echo old >script; chmod 750 script; ln -s script link; mkfifo pipe");
  await files.write("link", "new");
  assert.equal(
    await sh(sandbox, "readlink link; stat -c %a script; cat script"),
    "script\n750\nnew",
  );
  await fails(files.read("none"), "FileNotFoundError", /none/);
  await fails(files.read("deep"), "InvalidArgumentError", /is a folder/);
  await fails(files.read("pipe"), "InvalidArgumentError", /not a regular file/);
  await fails(files.write("deep", "x"), "InvalidArgumentError", /is a folder/);
  await fails(files.write("script/a", "x"), "InvalidArgumentError", /script is not a folder/);
  await assert.rejects(files.write("/usr/a", new Blob([randomBytes(5 << 20)])), /Read-only/);
}

export async function entries() {
  const sandbox = await Sandbox.create();
  const { files } = sandbox;
  assert.deepEqual([await files.makeDir("a/b"), await files.makeDir("a/b")], [true, false]);
  await sh(sandbox, "printf 12345 >a/b/c; touch -d @1700000000.25 a/b/c; ln -s b a/link");
  const listed = async (depth) =>
    (await files.list("a", { depth })).map(({ path, type }) => `${type} ${path}`);
  assert.deepEqual(await listed(1), ["dir /home/user/a/b", "symlink /home/user/a/link"]);
  assert.equal((await listed(2))[1], "file /home/user/a/b/c");
  const { name, size, mode, permissions, owner, modifiedTime } = await files.getInfo("a/b/c");
  assert.deepEqual(
    [name, size, mode, permissions, owner, +modifiedTime],
    ["c", 5, 0o644, "-rw-r--r--", "user", 1700000000250],
  );
  assert.equal((await files.getInfo("a/link")).symlinkTarget, "/home/user/a/b");

  assert.equal((await files.rename("a/b", "x/y")).path, "/home/user/x/y");
  assert.deepEqual([await files.exists("a/b/c"), await files.exists("x/y/c")], [false, true]);
  await fails(files.rename("none", "made/z"), "FileNotFoundError", /none/);
  await fails(files.list("none"), "FileNotFoundError", /none/);
  await fails(files.list("x/y/c"), "InvalidArgumentError", /not a folder/);
  await fails(files.remove(""), "InvalidArgumentError", /path is empty/);
  await sh(sandbox, "ln -s ../x a/other");
  await files.remove("a");
  await files.remove("none");
  assert.equal(await sh(sandbox, "find . -mindepth 1"), "./x\n./x/y\n./x/y/c\n");
}

export async function watching() {
  const sandbox = await Sandbox.create();
  await sandbox.files.makeDir("top/old");
  const [flat, deep] = [[], []];
  const into =
    (events) =>
    ({ type, name }) =>
      void events.push(`${type} ${name}`);
  const first = await sandbox.files.watchDir("top", into(flat));
  await sandbox.files.watchDir("top", into(deep), { recursive: true });
  await sandbox.files.write("top/a", "1");
  await sh(
    sandbox,
    "cd top; chmod 600 a; mv a b; rm b; mkdir -p new/er; echo >new/er/c; echo >old/d; mkdir last",
  );
  await until(() => flat.includes("create last") && deep.includes("create last"));
  const same = ["create a", "write a", "chmod a", "rename a", "create b", "remove b", "create new"];
  assert.deepEqual(flat, [...same, "create last"]);
  assert.deepEqual(deep.slice(0, same.length), same);
  assert(deep.includes("create new/er/c") && deep.includes("write old/d"), String(deep));
  assert.deepEqual(await sandbox.commands.list(), []);
  await first.stop();
  await until(async () => (await sh(sandbox, "pgrep -fc '^sandbox-e2b-files watch'")) === "1\n");
  await fails(sandbox.files.watchDir("none", into([])), "FileNotFoundError", /none/);
}

export async function signedUrls() {
  const [sandbox, other] = await Promise.all([Sandbox.create(), Sandbox.create()]);
  const form = (...contents) => {
    const body = new FormData();
    for (const content of contents) body.append("file", new Blob([content]), "ignored");
    return { method: "POST", body };
  };
  const upload = await sandbox.uploadUrl("a b.html", { useSignatureExpiration: 600 });
  assert.equal((await fetch(upload, form("<b>"))).status, 200);
  await other.files.write("a b.html", "other");
  const url = await sandbox.downloadUrl("a b.html");
  const reply = await fetch(url);
  assert.deepEqual(
    [await reply.text(), reply.headers.get("content-disposition")],
    ["<b>", "attachment"],
  );
  assert.equal(await (await fetch(await other.downloadUrl("a b.html"))).text(), "other");

  const status = async (...request) => (await fetch(...request)).status;
  assert.equal(await status(url, form("no")), 401);
  assert.equal(await status(upload), 401);
  assert.equal(await status(url.replace("a+b", "c")), 401);
  assert.equal(await status(upload.replace(/\d+$/, "9999999999"), form("no")), 401);
  assert.equal(
    await status(await sandbox.downloadUrl("a b.html", { useSignatureExpiration: -5 })),
    401,
  );
  assert.equal(await status(upload, form("<b>", "second")), 400);
  assert.equal(await sh(sandbox, "ls -A"), "a b.html\n");
  await sandbox.kill();
  assert.equal(await status(url), 401);
}

export async function largeFiles(megabytes) {
  const sandbox = await Sandbox.create();
  const [sent, received] = [createHash("sha256"), createHash("sha256")];
  const piece = randomBytes(1 << 20);
  let left = megabytes;
  const pull = (stream) =>
    left-- > 0 ? stream.enqueue(sent.update(piece) && piece) : stream.close();
  await sandbox.files.write("large", new ReadableStream({ pull }), { useOctetStream: true });
  for await (const bytes of await sandbox.files.read("large", { format: "stream" }))
    received.update(bytes);
  assert.equal(received.digest("hex"), sent.digest("hex"));
  assert.equal((await sandbox.files.getInfo("large")).size, megabytes << 20);
}

export async function fullDisk() {
  const sandbox = await Sandbox.create();
  await sandbox.files.write("kept", "old");
  await fails(
    sandbox.files.write("kept", new Blob([randomBytes(3 << 20)])),
    "NotEnoughSpaceError",
    /kept/,
  );
  assert.equal(await sh(sandbox, "ls -A; cat kept"), "kept\nold");
}
