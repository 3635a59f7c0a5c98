// `make views`

import { serveHost } from "./serve.js";

const host = await serveHost(Number(process.env.PORT ?? 0));
console.log(`The views are at ${host.url}. Ctrl-C stops.`);
process.once("SIGINT", () => host.close());
