// Declines one delete and accepts the next, and prints what was asked and what came back.
// Usage: node confirm.mjs ERA URL..., or node confirm.mjs ERA COMMAND ARGUMENTS...
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

const [mode, ...target] = process.argv.slice(2);

function transport() {
  const [first, ...rest] = target;
  if (!first.startsWith("http")) {
    return new StdioClientTransport({ command: first, args: rest, env: process.env });
  }
  // Each request goes to the next of the URLs, as behind a load balancer.
  let sent = 0;
  const balanced = (_, options) => fetch(target[sent++ % target.length], options);
  return new StreamableHTTPClientTransport(new URL(first), { fetch: balanced });
}

const client = new Client(
  { name: "interop", version: "1" },
  { versionNegotiation: { mode }, capabilities: { elicitation: {} } },
);
const answers = [{ action: "decline" }, { action: "accept", content: { confirm: true } }];
const questions = [];
client.setRequestHandler("elicitation/create", async (request) => {
  questions.push(request.params.message);
  return answers.shift();
});
await client.connect(transport());

const call = { name: "gateway_connections", arguments: { action: "delete", id: "vip" } };
const results = [await client.callTool(call), await client.callTool(call)];
console.log(JSON.stringify({ questions, results: results.map(({ content }) => content[0].text) }));
await client.close();
