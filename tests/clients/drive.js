// Connects an official client, and prints the tools. Then it makes each call that is a line of its
// input, and prints what came back as a line.
// Usage: node drive.js CLIENT SERVER_AS_JSON ELICITATION_RESULT_AS_JSON
// The server is the parameters of a process, or {url, key}.
import { createInterface } from "node:readline";

const kind = process.argv[2];
const [server, answer] = process.argv.slice(3).map((text) => JSON.parse(text));

// The 2.x client expects Node 20, and Debian 12 has 18.
Array.prototype.toReversed ??= function () {
  return [...this].reverse();
};
globalThis.crypto ??= (await import("node:crypto")).webcrypto;

const modules =
  kind === "sdk"
    ? ["index", "stdio", "streamableHttp"].map((name) => `sdk/client/${name}.js`)
    : ["client", "client/stdio"];
const { Client, StdioClientTransport, StreamableHTTPClientTransport } = Object.assign(
  {},
  ...(await Promise.all(modules.map((name) => import(`@modelcontextprotocol/${name}`)))),
);

const options = kind === "modern" ? { versionNegotiation: { mode: { pin: "2026-07-28" } } } : {};
if (answer) options.capabilities = { elicitation: { form: {} } };
const client = new Client({ name: "drive", version: "1" }, options);
const questions = [];
if (answer) {
  const { ElicitRequestSchema } = await import("@modelcontextprotocol/sdk/types.js");
  client.setRequestHandler(kind === "sdk" ? ElicitRequestSchema : "elicitation/create", (request) => {
    questions.push(request.params.message);
    return answer;
  });
}
await client.connect(
  server.url
    ? new StreamableHTTPClientTransport(new URL(server.url), {
        requestInit: { headers: { Authorization: `Bearer ${server.key}` } },
      })
    : new StdioClientTransport(server),
);
const { tools } = await client.listTools();
console.log(JSON.stringify({ version: client.getNegotiatedProtocolVersion?.(), tools }));

for await (const line of createInterface({ input: process.stdin })) {
  const call = JSON.parse(line);
  const progress = [];
  const listening = { onprogress: ({ message }) => progress.push(message) };
  const result = await (kind === "sdk"
    ? client.callTool(call, undefined, listening)
    : client.callTool(call, listening));
  console.log(JSON.stringify({ result, progress, questions: questions.splice(0) }));
}
await client.close();
