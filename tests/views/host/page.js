// The test host's side of MCP Apps, through the official AppBridge.

import { AppBridge, PostMessageTransport } from "@modelcontextprotocol/ext-apps/app-bridge";
import { SCENES } from "./scenes.js";

const [form, frame, log] = ["form", "iframe", "ol"].map((tag) => document.querySelector(tag));
const { scene, theme, width } = form.elements;

/** What the tests read and drive. */
const host = (window.host = { received: [], results: [], bridge: null });

function record(kind, params) {
  host.received.push({ kind, params });
  log.appendChild(document.createElement("li")).append(`${kind} ${JSON.stringify(params)}`);
  return {};
}

async function callTool(server, params) {
  const reply = await fetch(`/call?server=${server}`, {
    method: "POST",
    body: JSON.stringify(params),
  });
  if (!reply.ok) throw new Error(await reply.text());
  host.results.push(await reply.json());
  return host.results.at(-1);
}

async function show({ server, tool, arguments: values }) {
  const capabilities = { serverTools: {}, openLinks: {}, message: {}, updateModelContext: {} };
  const bridge = new AppBridge(null, { name: "test host", version: "1" }, capabilities, {
    hostContext: { theme: theme.value },
  });
  bridge.oncalltool = (params) => {
    record("call", params);
    return callTool(server, params);
  };
  bridge.onmessage = async (params) => record("message", params);
  bridge.onopenlink = async (params) => record("link", params);
  bridge.onupdatemodelcontext = async (params) => record("context", params);
  bridge.onsizechange = ({ height }) => (frame.height = height);
  bridge.oninitialized = async () => {
    await bridge.sendToolInput({ arguments: values });
    await bridge.sendToolResult(await callTool(server, { name: tool, arguments: values }));
  };
  host.bridge = bridge;
  // First, or the view's greeting would be missed.
  await bridge.connect(new PostMessageTransport(frame.contentWindow, frame.contentWindow));
  frame.src = `/view?${new URLSearchParams({ server, tool })}`;
}

function applyLooks() {
  document.documentElement.style.colorScheme = theme.value;
  frame.width = width.value;
  host.bridge?.setHostContext({ theme: theme.value });
}

scene.append(...Object.keys(SCENES).map((name) => new Option(name, name)));
scene.size = scene.length;
scene.selectedIndex = 0;
for (const [name, value] of new URLSearchParams(location.search)) form.elements[name].value = value;
scene.addEventListener("change", () => form.submit());
theme.addEventListener("change", applyLooks);
width.addEventListener("change", applyLooks);
applyLooks();
await show(SCENES[scene.value]);
