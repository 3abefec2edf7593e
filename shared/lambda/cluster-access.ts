import type { AwsCredentialIdentityProvider } from "@smithy/types";
import { messageOf } from "../base/errors.ts";
import { MINUTE, SECOND } from "../base/time.ts";
import type { Config } from "../config/config.ts";
import { accessRoleName, kubernetesGroup } from "../config/identity.ts";
import { requireCluster } from "../config/lookup.ts";
import { connectWith } from "../controller/connect.ts";
import type { Connect } from "../kubernetes/cluster.ts";
import type { ClusterAccount, EksEndpoint } from "../kubernetes/eks.ts";
import { ClusterError } from "../kubernetes/errors.ts";

/** A 401 makes us read the secret again at once. This catches other changes, such as a new endpoint. */
const REREAD_SECRET_MS = 10 * MINUTE;
const STS_TIMEOUT_MS = 5 * SECOND;

/** Connects a deployed function to its clusters. Each access method loads its SDK only when a cluster needs it. */
export function connectDeployed(config: Config, caller: FunctionIdentity): Connect {
  // EKS throttles DescribeCluster, and every instance of every function would call it with each new token.
  const described = new Map<string, EksEndpoint>();
  return connectWith(config, async (name, { eks, kubeconfig }, signal, renewing) => {
    if (eks) {
      const { eksAccess } = await import("../kubernetes/eks.ts");
      const known = renewing ? described.get(name) : undefined;
      const access = await eksAccess(eks, clusterAccount(config, name, caller), signal, known);
      described.set(name, access.endpoint);
      return access;
    }
    if (kubeconfig?.secret === undefined) {
      throw new ClusterError(name, "NotConfigured", 'a stack needs "eks" or "kubeconfig.secret" to reach it');
    }
    const [{ readAwsSecret }, { storedLogin }, { accessFromLogin }] = await Promise.all([
      import("../aws-auth/secrets-manager.ts"),
      import("../kubernetes/kubeconfig.ts"),
      import("../kubernetes/access.ts"),
    ]);
    const group = kubernetesGroup(config.instanceId, caller.functionName);
    const login = storedLogin(await readAwsSecret(kubeconfig.secret, signal), kubeconfig.secret, group);
    return await accessFromLogin(login, Date.now() + REREAD_SECRET_MS);
  });
}

interface FunctionIdentity {
  readonly functionName: string;
  readonly env: Readonly<Record<string, string | undefined>>;
}

/** Returns credentials for this function's role in the cluster's access stack. The SDK client caches them. */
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
    const { assumeRole } = await import("../aws-auth/assume-role.ts");
    const deadline = AbortSignal.timeout(STS_TIMEOUT_MS);
    // In the stack's own Region, whose STS is the one that a VPC has an endpoint for.
    return await assumeRole({ region: env.AWS_REGION }, arn, functionName, deadline).catch((error: unknown) => {
      const detail = `cannot assume ${arn} (${messageOf(error)}). Is the cluster's access stack deployed?`;
      throw new ClusterError(name, "NoCredentials", detail, { cause: error });
    });
  };
  return { region, credentials };
}
