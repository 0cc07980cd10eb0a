// A stand-in provider that issues whatever ID token a test asks for. It prints its address.
// A code is JSON in hex: `header` and `claims` go over those of a good token, and `key` signs it.
import { createHmac, generateKeyPairSync, sign } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";

const [ec, stranger] = [0, 1].map(() => generateKeyPairSync("ec", { namedCurve: "P-256" }));
const rsa = generateKeyPairSync("rsa", { modulusLength: 2048 });
const by = (pair) => (data) => sign("sha256", data, { key: pair.privateKey, dsaEncoding: "ieee-p1363" });
const signers = {
  ec: by(ec),
  rsa: by(rsa),
  stranger: by(stranger),
  none: () => Buffer.alloc(0),
  public: (data) => createHmac("sha256", rsa.publicKey.export({ type: "spki", format: "pem" })).update(data).digest(),
};

const server = createServer();
await once(server.listen(0, "127.0.0.1"), "listening");
const issuer = `http://127.0.0.1:${server.address().port}`;

function idToken({ header, claims, key = "ec" }) {
  const good = { iss: issuer, aud: "runbooks", exp: Math.floor(Date.now() / 1000) + 300, sub: "1" };
  const person = { email: "dana@example.com", email_verified: true, groups: ["on-call"] };
  const parts = [{ alg: "ES256", kid: "ec", ...header }, { ...good, ...person, ...claims }];
  const signed = parts.map((part) => Buffer.from(JSON.stringify(part)).toString("base64url")).join(".");
  return `${signed}.${signers[key](Buffer.from(signed)).toString("base64url")}`;
}

const answers = {
  "/.well-known/openid-configuration": () => ({
    issuer,
    authorization_endpoint: `${issuer}/auth`,
    token_endpoint: `${issuer}/token`,
    userinfo_endpoint: `${issuer}/me`,
    jwks_uri: `${issuer}/keys`,
  }),
  "/keys": () => ({
    keys: Object.entries({ ec, rsa }).map(([kid, pair]) => ({ kid, ...pair.publicKey.export({ format: "jwk" }) })),
  }),
  "/token": (form) => ({ access_token: "a", id_token: idToken(JSON.parse(Buffer.from(form.get("code"), "hex"))) }),
  "/me": () => ({ sub: "1", groups: "on-call", email: "dana@example.com", email_verified: true }),
};
server.on("request", async (request, response) => {
  response.end(JSON.stringify(answers[request.url]?.(new URLSearchParams(await text(request)))));
});
console.log(issuer);
