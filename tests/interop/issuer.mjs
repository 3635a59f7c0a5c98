// An OpenID provider on loopback, at which anyone signs in by name. It prints its address.
import { createServer } from "node:http";
import { once } from "node:events";
import Provider from "oidc-provider";

const GROUPS = { responder: ["staff", "oncall"], observer: ["staff"] };
const TOKEN_SECONDS = 4;

const server = createServer().listen(0, "127.0.0.1");
await once(server, "listening");
const issuer = `http://127.0.0.1:${server.address().port}`;

const provider = new Provider(issuer, {
  scopes: ["openid", "offline_access", "hookdeck"],
  features: {
    registration: { enabled: true },
    resourceIndicators: {
      getResourceServerInfo: (context, resource) => ({
        scope: "hookdeck",
        audience: resource,
        accessTokenFormat: "jwt",
        accessTokenTTL: TOKEN_SECONDS,
      }),
    },
  },
  extraTokenClaims: (context, { accountId }) => ({
    email: `${accountId}@example.test`,
    groups: GROUPS[accountId],
  }),
});
server.on("request", provider.callback());
console.log(`Issuer ${issuer}`);
