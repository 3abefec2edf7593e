import type { Reply } from "../../lab/http-server.ts";
import type { Identity } from "../../lab/kubernetes-tokens.ts";
import type { Operation } from "./aws-rights.ts";
import { assumedRoleArn, type Iam } from "./iam.ts";
import type { Harness } from "./harness.ts";

const PREFIX = "k8s-aws-v1.";
const LIFETIME_MS = 15 * 60_000;
const PARAMETERS =
  /^(Action|Version|X-Amz-(Algorithm|Credential|Date|Expires|Security-Token|Signature|SignedHeaders))$/;

export type Eks = ReturnType<typeof createEks>;

/** The API server that an EKS cluster turns out to be, by the cluster's ARN. */
export type ApiServers = (arn: string) => { url: string; ca: string } | undefined;

/** Plays EKS for the clusters that the access stacks have entries in. */
export function createEks({ resources, timeline, report }: Harness, iam: Iam, apiServers?: ApiServers) {
  const entries = resources("EKS::AccessEntry");

  /** aws-iam-authenticator's rules. Where it would call STS, the signature is computed here. */
  function identify(token: string): Identity | string {
    if (token.length > 4096 || !/^[\w-]+$/.test(token.slice(PREFIX.length)))
      return "is too long, or not unpadded base64url";
    const url = URL.parse(Buffer.from(token.slice(PREFIX.length), "base64url").toString());
    if (!url || !/^https:\/\/sts(\.[a-z\d-]+)?\.amazonaws\.com\/\?/.test(url.href)) return "is no URL of STS";
    const query = Object.fromEntries(url.searchParams);
    if (query.Action !== "GetCallerIdentity") return "is not for GetCallerIdentity";
    if (!Object.keys(query).every((name) => PARAMETERS.test(name))) return "has a parameter that is not allowed";
    if (!(Number(query["X-Amz-Expires"]) <= 900)) return "asks to last over 900 seconds";

    for (const { properties: entry } of entries) {
      const signer = iam.signerOf({
        method: "GET",
        url,
        headers: { host: url.host, "x-k8s-aws-id": entry.ClusterName },
      });
      if (!signer || signer.session.roleArn !== entry.PrincipalArn) continue;
      const { service, region, signedHeaders, signedAt } = signer.signature;
      if (!signedHeaders.includes("x-k8s-aws-id")) return "does not sign the cluster's name";
      if (service !== "sts" || region !== (/^sts\.(.+)\.amazonaws/.exec(url.host)?.[1] ?? "us-east-1"))
        return "has the wrong scope";
      if (timeline.now() - signedAt > LIFETIME_MS) return "has expired";
      return { user: entry.Username ?? assumedRoleArn(signer.session), groups: entry.KubernetesGroups ?? [] };
    }
    return "is not signed by a role with an access entry, for that entry's cluster";
  }

  return {
    authenticate(token: string): Identity | undefined {
      if (!token.startsWith(PREFIX)) return undefined;
      const identity = identify(token);
      if (typeof identity !== "string") return identity;
      report(`EKS refused a token that ${identity}.`);
      return undefined;
    },

    describeCluster({ subject: name, account, region }: Operation): Reply {
      const exists = entries.some(
        (each) => each.properties.ClusterName === name && each.account === account && each.region === region,
      );
      const arn = `arn:aws:eks:${region}:${account}:cluster/${name}`;
      const apiServer = apiServers?.(arn);
      if (!exists || !apiServer) {
        return {
          status: 404,
          json: { __type: "ResourceNotFoundException", message: `No cluster found for name: ${name}.` },
        };
      }
      const certificateAuthority = { data: btoa(apiServer.ca) };
      return { json: { cluster: { name, arn, status: "ACTIVE", endpoint: apiServer.url, certificateAuthority } } };
    },
  };
}
