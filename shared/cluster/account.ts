import type { AwsCredentialIdentityProvider } from "@smithy/types";
import type { Config } from "../config/config.ts";
import { messageOf } from "../errors.ts";
import { SECOND } from "../units/time.ts";
import { ClusterError } from "./cluster.ts";
import { requireCluster } from "./connect.ts";
import { accessRoleName } from "./identity.ts";

/** Options for an AWS client that acts in an EKS cluster's own account and Region. */
export interface ClusterAccount {
  readonly region: string;
  readonly credentials: AwsCredentialIdentityProvider;
}

export interface FunctionIdentity {
  readonly functionName: string;
  readonly env: Readonly<Record<string, string | undefined>>;
}

const STS_TIMEOUT_MS = 5 * SECOND;

/** For a deployed function: its role from the cluster's access stack. An SDK client keeps what it is given. */
export function clusterAccount(config: Config, name: string, { functionName, env }: FunctionIdentity): ClusterAccount {
  const { eks } = requireCluster(config, name);
  if (!eks) throw new ClusterError(name, "NotConfigured", 'has no "eks" key, so its AWS account is not known');
  const region = eks.region ?? env.AWS_REGION;
  const account = eks.account ?? env.PODLESS_ACCOUNT;
  if (region === undefined || account === undefined) {
    throw new ClusterError(name, "NotConfigured", "its account or Region is neither configured nor in the environment");
  }
  const role = accessRoleName({ instanceId: config.instanceId, functionName, eksName: eks.name, region });
  const arn = `arn:${env.PODLESS_PARTITION ?? "aws"}:iam::${account}:role/${role}`;

  const credentials: AwsCredentialIdentityProvider = async () => {
    const { assumeRole } = await import("../aws/assume-role.ts");
    const deadline = AbortSignal.timeout(STS_TIMEOUT_MS);
    // In the stack's own Region, whose STS is the one that a VPC has an endpoint for.
    return await assumeRole({ region: env.AWS_REGION }, arn, functionName, deadline).catch((error: unknown) => {
      const detail = `cannot assume ${arn} (${messageOf(error)}). Is the cluster's access stack deployed?`;
      throw new ClusterError(name, "NoCredentials", detail, { cause: error });
    });
  };
  return { region, credentials };
}
