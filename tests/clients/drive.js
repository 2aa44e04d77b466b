// Starts a server with an official client, lists the tools, makes calls, and prints what came back.
// Usage: node drive.js CLIENT SERVER_PARAMETERS_AS_JSON CALLS_AS_JSON ELICITATION_RESULT_AS_JSON
const [kind, parameters, calls] = process.argv.slice(2);
const answer = JSON.parse(process.argv[5]);

// The 2.x client expects Node 20, and Debian 12 has 18.
Array.prototype.toReversed ??= function () {
  return [...this].reverse();
};

const [{ Client }, { StdioClientTransport }] = await Promise.all(
  kind === "sdk"
    ? [
        import("@modelcontextprotocol/sdk/client/index.js"),
        import("@modelcontextprotocol/sdk/client/stdio.js"),
      ]
    : [import("@modelcontextprotocol/client"), import("@modelcontextprotocol/client/stdio")],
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
await client.connect(new StdioClientTransport(JSON.parse(parameters)));
const { tools } = await client.listTools();
const results = [];
for (const call of JSON.parse(calls)) results.push(await client.callTool(call));
const version = client.getNegotiatedProtocolVersion?.();
console.log(JSON.stringify({ version, tools, results, questions }));
await client.close();
