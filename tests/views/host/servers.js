// Real servers on stdio, each on its own sandbox, started when first asked for.

import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

const PYTHON = join(import.meta.dirname, "../../../.venv/bin/python");
const DEMO = ["-m", "hookdeck_mcp", "--demo"];
const SERVERS = {
  demo: [...DEMO, "--allow-write"],
  small: [...DEMO, "--max-result-bytes", "2000"],
  staged: [join(import.meta.dirname, "staged_server.py")],
};

export class Servers {
  #home = mkdtempSync(join(tmpdir(), "hookdeck-mcp-views-"));
  #clients = new Map();

  client(name) {
    if (!this.#clients.has(name)) this.#clients.set(name, this.#connect(SERVERS[name]));
    return this.#clients.get(name);
  }

  async close() {
    for (const client of this.#clients.values()) await (await client).close();
    rmSync(this.#home, { recursive: true });
  }

  async #connect(args) {
    const client = new Client({ name: "test host", version: "1" });
    const place = { cwd: this.#home, env: { HOME: this.#home } };
    await client.connect(new StdioClientTransport({ command: PYTHON, args, ...place }));
    return client;
  }
}
