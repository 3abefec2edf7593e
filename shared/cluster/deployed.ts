import type { Config } from "../config/config.ts";
import { MINUTE } from "../units/time.ts";
import { clusterAccount, type FunctionIdentity } from "./account.ts";
import { ClusterError, type Connect } from "./cluster.ts";
import { connectWith } from "./connect.ts";
import { kubernetesGroup } from "./identity.ts";

/** A 401 has the secret read again at once. This is for a change that causes none, such as a new endpoint. */
const REREAD_SECRET_MS = 10 * MINUTE;

/** How a function reaches clusters. Each way loads its SDK only when a cluster needs it. */
export function connectDeployed(config: Config, caller: FunctionIdentity): Connect {
  return connectWith(config, async (name, { eks, kubeconfig }, signal) => {
    if (eks) {
      const { eksAccess } = await import("./eks.ts");
      return await eksAccess(eks, clusterAccount(config, name, caller), signal);
    }
    if (kubeconfig?.secret === undefined) {
      throw new ClusterError(name, "NotConfigured", 'a stack needs "eks" or "kubeconfig.secret" to reach it');
    }
    const [{ readAwsSecret }, { storedLogin }, { accessFromLogin: accessBy }] = await Promise.all([
      import("./secrets-manager.ts"),
      import("./stored-login.ts"),
      import("./access.ts"),
    ]);
    const group = kubernetesGroup(config.instanceId, caller.functionName);
    const login = storedLogin(await readAwsSecret(kubeconfig.secret, signal), kubeconfig.secret, group);
    return await accessBy(login, Date.now() + REREAD_SECRET_MS);
  });
}
