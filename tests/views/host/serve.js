// A stand-in for a chat client, on loopback: it shows a view and relays its calls to a server.

import { once } from "node:events";
import { readFile } from "node:fs/promises";
import { createServer } from "node:http";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { getToolUiResourceUri } from "@modelcontextprotocol/ext-apps/app-bridge";
import { build } from "esbuild";
import { Servers } from "./servers.js";

// The specification's policy for a view that declares none. The last directive is stricter than
// that: it makes the browser refuse innerHTML and its like.
const VIEW_POLICY = [
  "default-src 'none'",
  "script-src 'self' 'unsafe-inline'",
  "style-src 'self' 'unsafe-inline'",
  "img-src 'self' data:",
  "media-src 'self' data:",
  "connect-src 'none'",
  "require-trusted-types-for 'script'",
].join("; ");
const HTML = { "content-type": "text/html; charset=utf-8" };

export async function serveHost(port = 0) {
  const servers = new Servers();
  const entryPoints = [join(import.meta.dirname, "page.js")];
  const bundle = await build({ entryPoints, bundle: true, format: "esm", write: false });

  async function answer(request) {
    const { pathname, searchParams: query } = new URL(request.url, "http://127.0.0.1");
    if (pathname === "/") return [HTML, await readFile(join(import.meta.dirname, "page.html"))];
    if (pathname === "/page.js") {
      return [{ "content-type": "text/javascript" }, bundle.outputFiles[0].contents];
    }
    if (pathname === "/view") {
      const page = await viewOf(await servers.client(query.get("server")), query.get("tool"));
      return [{ ...HTML, "content-security-policy": VIEW_POLICY }, page];
    }
    if (pathname === "/call") {
      const client = await servers.client(query.get("server"));
      const result = await client.callTool(await json(request));
      return [{ "content-type": "application/json" }, JSON.stringify(result)];
    }
    throw new Error(`There is no ${pathname}.`);
  }

  const http = createServer((request, response) =>
    answer(request).then(
      ([headers, body]) => response.writeHead(200, headers).end(body),
      (error) => response.writeHead(500, { "content-type": "text/plain" }).end(error.message),
    ),
  );
  await once(http.listen(port, "127.0.0.1"), "listening");
  return {
    url: `http://127.0.0.1:${http.address().port}`,
    async close() {
      http.close();
      http.closeAllConnections();
      await servers.close();
    },
  };
}

async function viewOf(client, name) {
  const { tools } = await client.listTools();
  const uri = getToolUiResourceUri(tools.find((tool) => tool.name === name));
  const { contents } = await client.readResource({ uri });
  return contents[0].text;
}
