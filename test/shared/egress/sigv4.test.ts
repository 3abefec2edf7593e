import { describe, expect, it, vi } from "vitest";
import { scratchFile } from "../../lab/folders.ts";
import { signerOf, useAws } from "./aws.ts";
import { networkFor, serve } from "./caller.ts";

const SCOPE = "20261201/eu-west-1/aps/aws4_request";
const roleArn = "arn:aws:iam::222222222222:role/metrics";
const signing = (sigv4 = {}) => ({ authentication: { sigv4: { service: "aps", region: "eu-west-1", ...sigv4 } } });

async function setUp() {
  const sts = await serve(() => ({
    body: `<AssumeRoleResponse><AssumeRoleResult><Credentials>
      <AccessKeyId>AKIDROLE</AccessKeyId><SecretAccessKey>role-secret</SecretAccessKey>
      <SessionToken>role-session</SessionToken><Expiration>2026-12-01T15:00:00Z</Expiration>
    </Credentials></AssumeRoleResult></AssumeRoleResponse>`,
  }));
  useAws(sts.url);
  const server = await serve(({ headers }) => ({ body: String(headers["x-amz-security-token"]) }));
  return { sts, server, signer: (secret: string) => signerOf(server.requests.at(-1)!, secret) };
}

describe("SigV4", () => {
  it("signs a body, and a query with spaces and signs in it", async () => {
    const { server, signer } = await setUp();
    const { send } = networkFor();
    await send(`${server.url}/workspaces/ws-1/api/v1/query`, { ...signing(), method: "POST", body: "query=up" });
    expect(signer("own-secret")).toBe(`AKIDOWN ${SCOPE}`);
    await send(
      `${server.url}/q?${new URLSearchParams({ time: "1", query: 'sum(up{a="é"}) * 2 + 1' }).toString()}`,
      signing(),
    );
    expect([signer("own-secret"), signer("another")]).toEqual([`AKIDOWN ${SCOPE}`, "nobody"]);
  });

  it("signs as a profile", async () => {
    const { server, signer } = await setUp();
    const file = scratchFile("credentials", "[ci]\naws_access_key_id=AKIDCI\naws_secret_access_key=ci-secret\n");
    vi.stubEnv("AWS_SHARED_CREDENTIALS_FILE", file);
    vi.stubEnv("AWS_ACCESS_KEY_ID", undefined);
    await networkFor().send(server.url, signing({ profile: "ci" }));
    expect(signer("ci-secret")).toBe(`AKIDCI ${SCOPE}`);
  });

  it("assumes a role once for as long as it lasts, and keeps its token out of messages", async () => {
    const { sts, server, signer } = await setUp();
    const { send, clock } = networkFor();
    await send(server.url, signing({ roleArn }));
    const { body, quote } = await send(server.url, signing({ roleArn }));
    expect([signer("role-secret"), body, quote(body)]).toEqual([`AKIDROLE ${SCOPE}`, "role-session", "*****"]);
    expect(sts.requests.map((request) => new URLSearchParams(request.body).get("RoleArn"))).toEqual([roleArn]);
    clock.now += 56 * 60_000;
    await send(server.url, signing({ roleArn }));
    expect(sts.requests).toHaveLength(2);
  });

  it("refuses a region that is not one", async () => {
    const { server } = await setUp();
    await expect(networkFor().send(server.url, signing({ region: "x/", roleArn }))).rejects.toThrow("needs a region");
  });
});

describe("when deployed, SigV4", () => {
  it("does not sign for a host that is only listed, or as a role that is not", async () => {
    const { sts, server } = await setUp();
    const send = (entry: any, sigv4 = {}) =>
      networkFor({ deployed: true, egress: [entry] }).send(server.url, signing(sigv4));
    await expect(send(server.url)).rejects.toThrow("are not signed unless the configuration lists it");
    await expect(send({ url: `${server.url}/workspaces/ws-1`, sigv4: {} })).rejects.toThrow("are not signed");
    await expect(send({ url: server.url, sigv4: {} }, { roleArn })).rejects.toThrow(`sigv4: {roleArn: ${roleArn}}`);
    await expect(send({ url: server.url, sigv4: { roleArn } }, { roleArn: `${roleArn}-admin` })).rejects.toThrow(
      "not signed",
    );
    expect([sts.requests, server.requests]).toEqual([[], []]);
  });

  it("signs as the listed role, and never as itself or a profile, when a spec names none", async () => {
    const { server, signer } = await setUp();
    const { send } = networkFor({ deployed: true, egress: [{ url: server.url, sigv4: { roleArn } }] });
    await send(server.url, signing({ profile: "admin" }));
    expect(signer("role-secret")).toBe(`AKIDROLE ${SCOPE}`);
  });
});
