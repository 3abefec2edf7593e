import { describe, expect, it } from "vitest";
import type { Received, Reply } from "../../lab/http-server.ts";
import { failureOf, networkFor, serve } from "./caller.ts";

async function setUp(grant: (request: Received, serial: number) => Reply) {
  const revoked = new Set<string>();
  const issuer = await serve((request) => grant(request, issuer.requests.length));
  const api = await serve(({ headers: { authorization } }) => ({
    status: revoked.has(authorization!) ? 401 : 200,
    body: authorization,
  }));
  const { send, clock } = networkFor();
  const client = { tokenUrl: `${issuer.url}/token`, clientId: "pod less", clientSecret: "s3cret&", scopes: ["a", "b"] };
  const call = (other = {}, as = {}) => send(api.url, { authentication: { oauth2: { ...client, ...other } } }, as);
  return { issuer, api, clock, revoked, call };
}

const hourly = (_: Received, serial: number) => ({ json: { access_token: `token-${serial}`, expires_in: 3600 } });

describe("OAuth2", () => {
  it("asks for a token as RFC 6749 says, and keeps it until shortly before it expires", async () => {
    const { issuer, clock, call } = await setUp(hourly);
    expect((await call()).body).toBe("Bearer token-1");
    expect(issuer.requests[0]).toMatchObject({
      body: "grant_type=client_credentials&scope=a+b",
      headers: { authorization: `Basic ${btoa("pod%20less:s3cret%26")}` },
    });
    clock.now += 3500_000;
    expect((await call()).body).toBe("Bearer token-1");
    clock.now += 90_000;
    expect((await call()).body).toBe("Bearer token-2");
  });

  it("does not lend a token to a wrong secret, or to another namespace", async () => {
    const { call } = await setUp(hourly);
    await call();
    expect((await call({ clientSecret: "a guess" })).body).toBe("Bearer token-2");
    expect((await call({}, { namespace: "billing" })).body).toBe("Bearer token-3");
  });

  it("replaces a token that was revoked, and keeps it out of messages", async () => {
    const { revoked, call } = await setUp(hourly);
    await call();
    revoked.add("Bearer token-1");
    const { body, quote } = await call();
    expect([body, quote(body)]).toEqual(["Bearer token-2", "*****"]);
  });

  it("puts the secret in the form for a server that wants it there, and reads a form in reply", async () => {
    const { call } = await setUp(({ body }) =>
      new URLSearchParams(body).get("client_secret") === "s3cret&" ? { body: "access_token=abcd" } : { status: 401 },
    );
    expect((await call()).body).toBe("Bearer abcd");
  });

  it("reports a refusal without the secret, and asks nothing of the API", async () => {
    const { api, call } = await setUp(({ body }) => ({
      status: 400,
      json: { error: "invalid_client", error_description: body },
    }));
    const { message } = await failureOf(call());
    expect(message).toMatch(/answered 400 and gave no OAuth2 token: invalid_client .*client_secret=\*{5}$/);
    expect(api.requests).toEqual([]);
  });

  it("passes on the issuer's request to wait", async () => {
    const { issuer, call } = await setUp(() => ({ status: 429, headers: { "retry-after": "60" } }));
    expect([(await failureOf(call())).retryAfterMs, issuer.requests.length]).toEqual([60_000, 1]);
  });
});
