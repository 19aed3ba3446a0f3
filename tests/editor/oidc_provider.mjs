// An OpenID Connect provider on loopback: node oidc_provider.mjs PORT CALLBACK. One signs in as "ID NAME GROUP...".
import { createServer } from "node:http";
import Provider from "../../web/node_modules/oidc-provider/lib/index.js";

const [port, callback] = process.argv.slice(2);
const people = new Map();
const provider = new Provider(`http://localhost:${port}`, {
  clients: [{ client_id: "chainwf", client_secret: "a secret", redirect_uris: [callback] }],
  claims: { profile: ["preferred_username"], email: ["email"], groups: ["groups"] },
  pkce: { required: () => true },
  features: { devInteractions: { enabled: false } },
  findAccount: (_, sub) => ({ accountId: sub, claims: () => ({ sub, ...people.get(sub) }) }),
});
const usual = provider.callback();

createServer(async (request, response) => {
  if (!request.url.startsWith("/interaction")) return usual(request, response);
  const who = new URL(request.url, provider.issuer).searchParams.get("who");
  if (!who) return response.setHeader("content-type", "text/html").end('<form><input name="who" aria-label="Who">');
  const [accountId, preferred_username, ...groups] = who.split(" ");
  people.set(accountId, { preferred_username, groups });
  const grant = new provider.Grant({ accountId, clientId: "chainwf" });
  grant.addOIDCScope("openid profile email groups");
  await provider.interactionFinished(request, response, { login: { accountId }, consent: { grantId: await grant.save() } });
}).listen(port, "127.0.0.1");
