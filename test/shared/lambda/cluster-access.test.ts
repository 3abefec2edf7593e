import { afterAll, afterEach, beforeAll, beforeEach, describe, expect, it, vi } from "vitest";
import { connectLocal } from "../../../cli/cluster/connect.ts";
import { connectDeployed } from "../../../shared/lambda/cluster-access.ts";
import { deployedHookKey } from "../../../shared/lambda/hook-key.ts";
import { accessRoleName, accessRolePattern } from "../../../shared/config/identity.ts";
import { MINUTE } from "../../../shared/base/time.ts";
import { loopbackCertificate } from "../../lab/certificates.ts";
import { scratchFolder } from "../../lab/folders.ts";
import { startHttpServer, type HttpServer } from "../../lab/http-server.ts";
import { writeKubeconfig } from "../../lab/kubeconfig.ts";
import { verifyEksToken } from "../kubernetes/eks-authenticator.ts";
import { ROLE_KEYS, startFakeAws, type FakeAws } from "../kubernetes/fake-aws.ts";
import { NEVER, prodConfig } from "../kubernetes/local.ts";

const PING = { method: "GET", path: "/api" } as const;
let aws: FakeAws;
let api: HttpServer;
let ca: string;

beforeAll(async () => {
  const tls = await loopbackCertificate();
  ca = tls.ca;
  api = await startHttpServer(
    ({ headers }) => (headers.authorization === "Bearer revoked" ? { status: 401, json: { kind: "Status" } } : {}),
    { tls },
  );
});
afterAll(() => api.stop());
beforeEach(async () => {
  aws = await startFakeAws();
  aws.cluster = {
    arn: "arn:aws:eks:us-east-2:222222222222:cluster/shop",
    endpoint: api.url,
    certificateAuthority: { data: btoa(ca) },
  };
});
afterEach(async () => {
  vi.useRealTimers();
  await aws.stop();
});

const deployed = (cluster: object) =>
  connectDeployed(prodConfig(cluster), { functionName: "chaos", env: aws.env })("prod", NEVER);
const lastHeaders = () => api.requests.at(-1)!.headers;
const lastToken = () => lastHeaders().authorization!.replace("Bearer ", "");
const skipAhead = (milliseconds: number) => vi.useFakeTimers({ toFake: ["Date"], now: Date.now() + milliseconds });

describe("an EKS cluster", () => {
  const eks = { name: "shop", account: "222222222222", region: "us-east-2" };

  it("is reached with the function's role in its account, and a token that EKS's rules accept", async () => {
    await (await deployed({ eks })).request(PING);
    expect(aws.calls).toEqual([
      {
        call: expect.stringMatching(/^sts arn:aws:iam::222222222222:role\/podless-chaos-\w{12}-us-east-2$/),
        accessKey: "AKIAOWN",
        region: "eu-west-1",
      },
      { call: "eks /clusters/shop", accessKey: ROLE_KEYS.accessKey, region: "us-east-2" },
    ]);
    const { accessKey, secret, sessionToken } = ROLE_KEYS;
    expect(verifyEksToken(lastToken(), "shop", () => secret)).toEqual({ accessKey, region: "us-east-2", sessionToken });
    expect(() => verifyEksToken(lastToken(), "another", () => secret)).toThrow("signature");
    expect(() => verifyEksToken(lastToken(), "shop", () => "another")).toThrow("signature");
    expect(() => verifyEksToken(lastToken(), "shop", () => secret, Date.now() + 16 * MINUTE)).toThrow("older");
  });

  it("is never sent a token that is within a minute of expiring", async () => {
    const cluster = await deployed({ eks });
    const tokens = new Set();
    for (const minutes of [0, 9, 5, 9, 120]) {
      skipAhead(minutes * MINUTE);
      await cluster.request(PING);
      verifyEksToken(lastToken(), "shop", () => ROLE_KEYS.secret, Date.now() + MINUTE);
      tokens.add(lastToken());
    }
    expect(tokens.size).toBe(3);
  });

  it("is described once for all its tokens, and again only when its address or its CA stops working", async () => {
    const described = () => aws.calls.filter(({ call }) => call.startsWith("eks")).length;
    const right = aws.cluster;
    aws.cluster = { ...right, certificateAuthority: { data: btoa((await loopbackCertificate()).ca) } };
    const cluster = await deployed({ eks });
    await expect(cluster.request(PING)).rejects.toMatchObject({ reason: "UntrustedCertificate" });
    aws.cluster = { ...right, endpoint: "https://127.0.0.1:1" };
    await expect(cluster.request(PING)).rejects.toMatchObject({ reason: "Unreachable" });
    aws.cluster = right;
    const before = described();
    for (let renewal = 0; renewal < 4; renewal++) {
      skipAhead(11 * MINUTE);
      await cluster.request(PING);
    }
    expect(described() - before).toBe(1);
  });

  it("is in the stack's account and Region by default", async () => {
    await (await deployed({ eks: { name: "shop" } })).request(PING);
    expect(aws.calls[0]?.call).toMatch(/::111111111111:role\/.*-eu-west-1$/);
  });

  it("points at the access stack when the role cannot be assumed", async () => {
    aws.trusted = false;
    await expect((await deployed({ eks })).request(PING)).rejects.toMatchObject({
      reason: "NoCredentials",
      message: expect.stringMatching(/cannot assume arn:.*not authorized.*access stack/),
    });
  });

  it("is reached from a laptop as the user, but not as a namesake in another account", async () => {
    const local = (account: string) =>
      connectLocal(prodConfig({ eks: { ...eks, account } }), { env: { HOME: scratchFolder() } })("prod", NEVER);
    await (await local(eks.account)).request(PING);
    expect(verifyEksToken(lastToken(), "shop", () => "own-secret").accessKey).toBe("AKIAOWN");
    await expect((await local("333333333333")).request(PING)).rejects.toThrow(
      "the AWS credentials are for 222222222222",
    );
  });

  it("has role names that fit IAM and tell functions, installations and clusters apart", () => {
    const role = {
      instanceId: "a".repeat(30),
      functionName: "stage-health",
      eksName: "b".repeat(100),
      region: "ap-southeast-7",
    };
    const names = [{}, { instanceId: "x" }, { functionName: "stage" }, { eksName: "x" }].map((other) =>
      accessRoleName({ ...role, ...other }),
    );
    expect(new Set(names).size).toBe(4);
    expect(names[0]!.length).toBeLessThanOrEqual(64);
    const pattern = new RegExp(`^${accessRolePattern("stage").replaceAll("?", ".").replace("*", ".*")}$`);
    expect(names.map((name) => pattern.test(name))).toEqual([false, false, true, false]);
  });
});

describe("a kubeconfig in Secrets Manager", () => {
  const store = (user: object, authority = ca) =>
    aws.secrets.set("onprem", writeKubeconfig(api.url, authority, user).text);
  const connect = () => deployed({ kubeconfig: { secret: "onprem" } });

  it("is used as the function's own group, whatever it says itself", async () => {
    store({ token: "first\n", as: "root", "as-groups": ["system:masters"] });
    await (await connect()).request(PING);
    const group = "podless:podless:chaos";
    expect(lastHeaders()).toMatchObject({
      authorization: "Bearer first",
      "impersonate-user": group,
      "impersonate-group": group,
    });
  });

  it("is read again after a 401 or a wrong CA, and not otherwise", async () => {
    const cluster = await connect();
    store({ token: "first" }, (await loopbackCertificate()).ca);
    await expect(cluster.request(PING)).rejects.toMatchObject({ reason: "UntrustedCertificate" });
    store({ token: "revoked" });
    await expect(cluster.request(PING)).rejects.toMatchObject({ reason: "Unauthorized" });
    store({ token: "second" });
    await cluster.request(PING);
    const reads = aws.calls.length;
    await cluster.request(PING);
    expect([lastToken(), aws.calls.length]).toEqual(["second", reads]);
  });

  it.each([
    ["exec", { command: "true" }],
    ["auth-provider", { name: "exec", config: { exec: { command: "true" } } }],
    ["tokenFile", "token.txt"],
    ["token-file", "token.txt"],
    ["client-key", "key.pem"],
    ["client-certificate", "cert.pem"],
  ])("may not use %s", async (key, value) => {
    store({ [key]: value });
    await expect((await connect()).request(PING)).rejects.toThrow(`uses ${key}, which a function may not`);
  });

  it.each([
    [undefined, 'cannot read the secret "onprem": not found'],
    ["users:\n- user: {token: hunter2\n", "is not valid YAML, at line"],
    [
      writeKubeconfig("https://127.0.0.1:1", undefined, { "client-key-data": btoa("hunter2") }).text,
      "its key is unusable",
    ],
    ["aHVudGVyMg==hunter2", "is not a kubeconfig: must be a mapping"],
    [writeKubeconfig("http://127.0.0.1:1", undefined, { token: "hunter2" }).text, "must use https"],
  ])("that is unusable says why, and quotes none of it", async (text, cause) => {
    if (text !== undefined) aws.secrets.set("onprem", text);
    const error = await (await connect()).request(PING).catch((thrown: unknown) => thrown);
    expect(error).toMatchObject({ reason: "NoCredentials", message: expect.stringContaining(cause) });
    expect(String(error)).not.toContain("hunter2");
  });
});

describe("the webhooks' key", () => {
  const [FIRST, SECOND] = ["a".repeat(64), "b".repeat(64)];

  it("is read once in five minutes, and outlasts a fault in reading it", async () => {
    const key = deployedHookKey({ PODLESS_HOOK_KEY: "hooks" });
    aws.secrets.set("hooks", FIRST);
    await key();
    aws.secrets.set("hooks", SECOND);
    expect([await key(), aws.calls.length]).toEqual([FIRST, 1]);
    skipAhead(6 * MINUTE);
    expect(await key()).toBe(SECOND);
    aws.secrets.clear();
    skipAhead(6 * MINUTE);
    expect(await key()).toBe(SECOND);
  });

  it("must be too long to guess", async () => {
    aws.secrets.set("hooks", "");
    await expect(deployedHookKey({ PODLESS_HOOK_KEY: "hooks" })()).rejects.toThrow("shorter than 32");
  });
});
