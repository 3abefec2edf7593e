import { Sha256 } from "@aws-crypto/sha256-js";
import { SignatureV4 } from "@smithy/signature-v4";
import { describe, expect, it } from "vitest";
import { createEks } from "./eks.ts";
import { createIam } from "./iam.ts";

const ROLE = "arn:aws:iam::222222222222:role/access";
const HOST = "sts.us-east-2.amazonaws.com";

async function present({ cluster = "prod", roleArn = ROLE, expiresIn = 60, ageMs = 0, forged = {}, extra = {} } = {}) {
  const problems: string[] = [];
  const entry = { properties: { ClusterName: "prod", PrincipalArn: ROLE, KubernetesGroups: ["judges"] } };
  const harness: any = {
    resources: () => [entry],
    timeline: { now: Date.now },
    report: (each: string) => problems.push(each),
  };
  const iam = createIam(harness);
  const credentials = { ...iam.issue({ roleArn, sessionName: "s", expiresAt: Infinity }).credentials, ...forged };
  const { query } = await new SignatureV4({ service: "sts", region: "us-east-2", credentials, sha256: Sha256 }).presign(
    {
      ...{ method: "GET", protocol: "https:", hostname: HOST, path: "/" },
      query: { Action: "GetCallerIdentity", Version: "2011-06-15", ...extra },
      headers: { host: HOST, "x-k8s-aws-id": cluster },
    },
    { expiresIn, signingDate: new Date(Date.now() - ageMs) },
  );
  const url = `https://${HOST}/?${new URLSearchParams(query as Record<string, string>).toString()}`;
  return {
    identity: createEks(harness, iam).authenticate(`k8s-aws-v1.${Buffer.from(url).toString("base64url")}`),
    problems,
  };
}

describe("the rehearsal's EKS", () => {
  it("gives a true token the groups of its access entry", async () => {
    expect(await present()).toEqual({
      identity: { user: "arn:aws:sts::222222222222:assumed-role/access/s", groups: ["judges"] },
      problems: [],
    });
  });

  it.each([
    ["for another cluster", { cluster: "staging" }, "is not signed by"],
    ["of a role with no entry", { roleArn: `${ROLE}-2` }, "is not signed by"],
    ["made with another key", { forged: { secretAccessKey: "other" } }, "is not signed by"],
    ["with no session token", { forged: { sessionToken: undefined } }, "is not signed by"],
    ["with the signer's default lifetime", { expiresIn: 3600 }, "over 900 seconds"],
    ["of sixteen minutes ago", { ageMs: 16 * 60_000 }, "has expired"],
    ["with the cluster in its query", { extra: { "x-k8s-aws-id": "prod" } }, "parameter"],
  ])("refuses a token %s", async (_, fault, reason) => {
    expect(await present(fault)).toEqual({ identity: undefined, problems: [expect.stringContaining(reason)] });
  });
});
