import { Sha256 } from "@aws-crypto/sha256-js";
import { SignatureV4 } from "@smithy/signature-v4";
import type { AwsCredentialIdentity } from "@smithy/types";
import type { Instant } from "../base/time.ts";

const CLUSTER_HEADER = "x-k8s-aws-id";

/** What `aws eks get-token` prints: a presigned call to STS, which the cluster makes to learn who we are. */
export async function eksToken(
  eksName: string,
  region: string,
  credentials: AwsCredentialIdentity,
  now: Instant,
): Promise<string> {
  const hostname = `sts.${region}.amazonaws.com${region.startsWith("cn-") ? ".cn" : ""}`;
  const signer = new SignatureV4({ service: "sts", region, credentials, sha256: Sha256 });
  const { query = {} } = await signer.presign(
    {
      method: "GET",
      protocol: "https:",
      hostname,
      path: "/",
      query: { Action: "GetCallerIdentity", Version: "2011-06-15" },
      headers: { host: hostname, [CLUSTER_HEADER]: eksName },
    },
    // The token lasts 15 minutes whatever this says, but the signer's default of an hour is refused.
    { expiresIn: 60, signingDate: new Date(now), unhoistableHeaders: new Set([CLUSTER_HEADER]) },
  );
  const parameters = Object.entries(query).map(([key, value]) => `${key}=${encodeURIComponent(String(value))}`);
  return `k8s-aws-v1.${Buffer.from(`https://${hostname}/?${parameters.join("&")}`).toString("base64url")}`;
}
