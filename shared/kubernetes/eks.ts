import { DescribeClusterCommand, EKSClient } from "@aws-sdk/client-eks";
import type { AwsCredentialIdentityProvider } from "@smithy/types";
import { eksToken } from "../aws-auth/eks-token.ts";
import { messageOf } from "../base/errors.ts";
import { MINUTE } from "../base/time.ts";
import { accessFromLogin, type Access } from "./access.ts";

/** A token is good for 15 minutes by the cluster's clock, which may be ahead of ours. */
const REFRESH_AFTER_MS = 10 * MINUTE;

interface EksCluster {
  readonly name: string;
  readonly account?: string;
}

/** What EKS says of a cluster. It may rotate the CA. */
export interface EksEndpoint {
  readonly server: string;
  readonly authority?: string;
  readonly authenticationMode?: string;
}

/** Signs a new token. It asks EKS for the cluster's endpoint unless that is `known`. */
export async function eksAccess(
  eks: EksCluster,
  { region, credentials }: Partial<ClusterAccount>,
  signal: AbortSignal,
  known?: EksEndpoint,
): Promise<Access & { readonly endpoint: EksEndpoint }> {
  const client = new EKSClient({ region, credentials });
  try {
    const identity = await client.config.credentials();
    const endpoint = known ?? (await describeCluster(client, eks, signal));
    const now = Date.now();
    const login = {
      cluster: { server: endpoint.server, "certificate-authority-data": endpoint.authority },
      user: { token: await eksToken(eks.name, await client.config.region(), identity, now) },
    };
    // A token dies with the credentials that signed it.
    const refreshAt = Math.min(now + REFRESH_AFTER_MS, (identity.expiration?.getTime() ?? Infinity) - MINUTE);
    return { ...(await accessFromLogin(login, refreshAt)), endpoint };
  } finally {
    client.destroy();
  }
}

async function describeCluster(client: EKSClient, eks: EksCluster, signal: AbortSignal): Promise<EksEndpoint> {
  const { cluster } = await client
    .send(new DescribeClusterCommand({ name: eks.name }), { abortSignal: signal })
    .catch((error: unknown) => {
      throw new Error(`EKS would not describe "${eks.name}": ${messageOf(error)}`, { cause: error });
    });
  const account = cluster?.arn?.split(":")[4];
  if (eks.account !== undefined && account !== eks.account) {
    // Many accounts have a cluster called "prod".
    throw new Error(
      `"${eks.name}" is in account ${eks.account}, but the AWS credentials are for ${account ?? "another"}`,
    );
  }
  if (!cluster?.endpoint) throw new Error(`EKS gives "${eks.name}" no endpoint: it is ${cluster?.status ?? "unknown"}`);
  return {
    server: cluster.endpoint,
    authority: cluster.certificateAuthority?.data,
    authenticationMode: cluster.accessConfig?.authenticationMode,
  };
}

/** Options for an AWS client that acts in an EKS cluster's own account and Region. */
export interface ClusterAccount {
  readonly region: string;
  readonly credentials: AwsCredentialIdentityProvider;
}
