import type { ConfigInput } from "../../../shared/config/config.ts";
import { type KubernetesOptions, startKubernetes } from "../../lab/kubernetes.ts";
import { startMoto } from "../../lab/moto.ts";
import { applyRbac, refusals } from "./clusters.ts";
import { deploy, type Deployment } from "./deploy.ts";
import type { ApiServers } from "./eks.ts";
import { createSecret } from "./storage.ts";
import { HOME, synthesize } from "./synthesize.ts";
import type { Stack } from "./template.ts";

export interface RehearsalOptions {
  /** `podless.yaml`. The stack's account and Region are filled in. */
  config: ConfigInput;
  /** Starts an API server, which stands for every cluster in `config` and gets the RBAC that is printed for them. */
  kubernetes?: Omit<KubernetesOptions, "authenticate">;
  /** In place of `kubernetes`: the test's own API servers, which it sets up. They must ask `authenticate` about tokens. */
  apiServers?: ApiServers;
  /** Another release's checkout, with its functions built, to deploy in place of this one. */
  checkout?: string;
  /** Makes the functions' timeouts this many times longer. moto takes one call at a time, so a burst can outlast them. */
  patience?: number;
}

export type Testbed = Awaited<ReturnType<typeof openTestbed>>;

/** What is slow to make, and so outlasts a deployment: the templates, moto, and the cluster with its RBAC. */
export async function openTestbed({ config, kubernetes, apiServers, checkout, patience }: RehearsalOptions) {
  let current: Deployment | undefined;
  const starting = [
    startMoto(HOME),
    kubernetes && startKubernetes({ ...kubernetes, authenticate: (token) => current?.eks.authenticate(token) }),
  ] as const;
  const close = () => Promise.allSettled([current?.stop(), ...starting.map(async (each) => (await each)?.stop())]);
  const closeAndFail = async (error: unknown): Promise<never> => {
    await close();
    throw error;
  };

  const [assembly, moto, kube] = await Promise.all([synthesize(config, checkout), ...starting]).catch(closeAndFail);
  const secrets = new Map<string, string>();
  for (const [name, cluster] of Object.entries(config.clusters ?? {})) {
    const kubeconfig = kube && (await applyRbac(kube, name, assembly.configFile).catch(closeAndFail));
    if (kubeconfig && cluster.kubeconfig?.secret) secrets.set(cluster.kubeconfig.secret, kubeconfig);
  }

  return {
    kube,
    configFile: assembly.configFile,
    close,
    refusals: kube ? refusals(kube) : () => Promise.resolve([]),
    stacks: assembly.stacks,
    /** Deploys into an empty account, in place of whatever was there. */
    async deploy(edit?: (stack: Stack) => void): Promise<Deployment> {
      try {
        if (current) await current.stop().then(moto.reset);
        const stacks = structuredClone(assembly.stacks);
        for (const stack of stacks) edit?.(stack);
        current = await deploy({ ...assembly, stacks }, moto, apiServers ?? (() => kube), patience);
        for (const [name, kubeconfig] of secrets) await createSecret(current.harness, name, kubeconfig);
        return current;
      } catch (error) {
        return closeAndFail(error);
      }
    },
  };
}
