import { createHash, createHmac } from "node:crypto";

const PARAMETERS = ["Action", "Version", "X-Amz-Algorithm", "X-Amz-Credential", "X-Amz-Date", "X-Amz-Expires"];
const ALLOWED = [...PARAMETERS, "X-Amz-Security-Token", "X-Amz-Signature", "X-Amz-SignedHeaders"];
const sha256 = (text: string) => createHash("sha256").update(text).digest("hex");
const hmac = (key: Buffer | string, text: string) => createHmac("sha256", key).update(text).digest();

/**
 * What EKS and STS together check of a bearer token, written from their rules with no code of ours or of the SDK.
 * It gives the signer's access key, or throws the rule that is broken.
 */
export function verifyEksToken(
  token: string,
  eksName: string,
  secretOf: (accessKey: string) => string,
  now = Date.now(),
) {
  const need = (holds: boolean, rule: string) => {
    if (!holds) throw new Error(rule);
  };
  need(/^k8s-aws-v1\.[\w-]+$/.test(token) && token.length <= 4096, "not unpadded base64url of up to 4,096 bytes");
  const url = new URL(Buffer.from(token.slice("k8s-aws-v1.".length), "base64url").toString());
  const given = (name: string) => url.searchParams.get(name) ?? "";
  const [accessKey = "", ...scope] = given("X-Amz-Credential").split("/");
  const [day, region, service] = scope;
  const signedAt = Date.parse(given("X-Amz-Date").replace(/^(....)(..)(..)T(..)(..)/, "$1-$2-$3T$4:$5:"));

  need(url.href.startsWith(`https://sts.${region}.amazonaws.com/?`) && service === "sts", "not the Region's STS");
  need(
    [...url.searchParams.keys()].every((name) => ALLOWED.includes(name)),
    "an unknown parameter",
  );
  need(given("Action") === "GetCallerIdentity" && given("Version") === "2011-06-15", "not GetCallerIdentity");
  need(given("X-Amz-Expires") === "60", "X-Amz-Expires is not 60");
  need(given("X-Amz-SignedHeaders") === "host;x-k8s-aws-id", "the cluster's name is not a signed header");
  need(given("X-Amz-Date").startsWith(`${day}T`) && now - signedAt < 15 * 60_000, "older than 15 minutes");

  const query = [...url.searchParams]
    .filter(([name]) => name !== "X-Amz-Signature")
    .sort(([a], [b]) => (a < b ? -1 : 1))
    .map((pair) => pair.map(encodeURIComponent).join("="));
  const headers = `host:${url.host}\nx-k8s-aws-id:${eksName}\n`;
  const request = ["GET", "/", query.join("&"), headers, "host;x-k8s-aws-id", sha256("")].join("\n");
  const key = scope.reduce<Buffer | string>(hmac, `AWS4${secretOf(accessKey)}`);
  const signature = hmac(key, ["AWS4-HMAC-SHA256", given("X-Amz-Date"), scope.join("/"), sha256(request)].join("\n"));
  need(signature.toString("hex") === given("X-Amz-Signature"), "the signature does not match");
  return { accessKey, region, sessionToken: url.searchParams.get("X-Amz-Security-Token") };
}
