// Starts a server with an official client, lists the tools, makes calls, and prints what came back.
// Usage: node drive.js CLIENT SERVER_PARAMETERS_AS_JSON CALLS_AS_JSON
const [kind, parameters, calls] = process.argv.slice(2);

const [{ Client }, { StdioClientTransport }] = await Promise.all(
  kind === "sdk"
    ? [
        import("@modelcontextprotocol/sdk/client/index.js"),
        import("@modelcontextprotocol/sdk/client/stdio.js"),
      ]
    : [import("@modelcontextprotocol/client"), import("@modelcontextprotocol/client/stdio")],
);

const options = kind === "modern" ? { versionNegotiation: { mode: { pin: "2026-07-28" } } } : {};
const client = new Client({ name: "drive", version: "1" }, options);
await client.connect(new StdioClientTransport(JSON.parse(parameters)));
const { tools } = await client.listTools();
const results = [];
for (const call of JSON.parse(calls)) results.push(await client.callTool(call));
console.log(JSON.stringify({ version: client.getNegotiatedProtocolVersion?.(), tools, results }));
await client.close();
