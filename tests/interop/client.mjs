// Usage: node client.mjs ERA URL, or node client.mjs ERA COMMAND ARGUMENTS...
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

const [mode, target, ...args] = process.argv.slice(2);
const client = new Client({ name: "interop", version: "1" }, { versionNegotiation: { mode } });
await client.connect(
  target.startsWith("http")
    ? new StreamableHTTPClientTransport(new URL(target))
    : new StdioClientTransport({ command: target, args, env: process.env }),
);

const { tools } = await client.listTools();
const found = await client.callTool({
  name: "gateway_investigate",
  arguments: { action: "overview" },
});
const refused = await client.callTool({
  name: "gateway_events",
  arguments: { action: "retry", id: "evt_0001" },
});
const [worst] = JSON.parse(found.content[0].text).data.findings;
console.log(
  JSON.stringify({
    revision: client.getNegotiatedProtocolVersion(),
    tools: tools.length,
    cause: worst.cause,
    refused: refused.isError,
  }),
);
await client.close();
