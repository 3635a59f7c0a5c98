// Usage: node sign_in.mjs ERA URL USER. Knows only the server's URL, and finds the rest from there.
import { setTimeout as sleep } from "node:timers/promises";
import {
  Client,
  StreamableHTTPClientTransport,
  UnauthorizedError,
} from "@modelcontextprotocol/client";

const [mode, url, user] = process.argv.slice(2);
// Never requested: the sign-in below stops at this redirect.
const redirectUrl = "http://127.0.0.1:9/callback";

const saved = { authorizationUrls: [], tokens: [] };
const authProvider = {
  redirectUrl,
  clientMetadata: {
    redirect_uris: [redirectUrl],
    grant_types: ["authorization_code", "refresh_token"],
    token_endpoint_auth_method: "none",
  },
  clientInformation: () => saved.client,
  saveClientInformation: (client) => void (saved.client = client),
  discoveryState: () => saved.discovery,
  saveDiscoveryState: (discovery) => void (saved.discovery = discovery),
  codeVerifier: () => saved.verifier,
  saveCodeVerifier: (verifier) => void (saved.verifier = verifier),
  tokens: () => saved.tokens.at(-1),
  saveTokens: (tokens) => void saved.tokens.push(tokens),
  redirectToAuthorization: (address) => void saved.authorizationUrls.push(address),
};

/** Plays the browser: follows redirects, and fills in the login and consent forms. */
async function signIn(address) {
  const cookies = new Map();
  let form;
  while (!address.href.startsWith(redirectUrl)) {
    const reply = await fetch(address, {
      method: form ? "POST" : "GET",
      body: form,
      headers: { cookie: [...cookies.values()].join("; ") },
      redirect: "manual",
    });
    for (const cookie of reply.headers.getSetCookie()) {
      cookies.set(cookie.split("=")[0], cookie.split(";")[0]);
    }
    const page = await reply.text();
    const prompt = page.match(/name="prompt" value="(\w+)"/)?.[1];
    form = prompt && new URLSearchParams({ prompt, login: user, password: "any" });
    if (reply.headers.has("location")) {
      address = new URL(reply.headers.get("location"), address);
    } else if (!form) {
      throw new Error(`The sign-in stopped at ${address}: ${page}`);
    }
  }
  return address.searchParams;
}

const newClient = () =>
  new Client({ name: "interop", version: "1" }, { versionNegotiation: { mode } });
const newTransport = () => new StreamableHTTPClientTransport(new URL(url), { authProvider });

const signedOut = newTransport();
try {
  await newClient().connect(signedOut);
  throw new Error("The server let a client in without a token.");
} catch (error) {
  if (!(error instanceof UnauthorizedError)) throw error;
}
await signedOut.finishAuth(await signIn(saved.authorizationUrls[0]));

const client = newClient();
await client.connect(newTransport());
const retry = () =>
  client.callTool({ name: "gateway_events", arguments: { action: "retry", id: "evt_0001" } });

const read = await client.callTool({ name: "gateway_sources", arguments: { action: "list" } });
const first = await retry();
const tokensBefore = saved.tokens.length;
await sleep((saved.tokens.at(-1).expires_in + 1) * 1000);
const second = await retry();

console.log(
  JSON.stringify({
    revision: client.getNegotiatedProtocolVersion(),
    signIns: saved.authorizationUrls.length,
    refreshed: saved.tokens.length > tokensBefore,
    read: !read.isError,
    refusals: [first, second].filter((r) => r.isError).map((r) => r.content[0].text),
    tokens: saved.tokens.map((tokens) => tokens.access_token),
  }),
);
await client.close();
