import { clusterConfig } from "../../../shared/config/lookup.ts";
import { EgressClient, type EgressOptions } from "../../../shared/egress/client.ts";
import type { Caller } from "../../../shared/egress/route.ts";
import type { Environment } from "../../../shared/engine/reconciler.ts";
import { keyOf, NONE } from "../../../shared/kinds/run.ts";
import { secretData } from "../../../shared/kubernetes/objects.ts";
import { SECRETS } from "../../../shared/kubernetes/resources.ts";
import type { ProviderContext, ReadCredentials } from "./provider.ts";

interface MeasurementTarget extends Pick<ProviderContext, "run" | "metric" | "taken" | "context"> {
  /** The values of the run's secret arguments. */
  readonly secrets?: readonly string[];
  /** The cluster whose `egress` and Services are used, if not the run's own. Credentials stay the run's. */
  readonly via?: string;
}

export type ProviderContextFactory = (target: MeasurementTarget) => ProviderContext;

/** Create one for the whole process, so that measurements share sockets and tokens. */
export function providerContextFactory(environment: Environment, options?: EgressOptions): ProviderContextFactory {
  const network = new EgressClient(environment, options);
  return ({ secrets, via, ...target }) => {
    const { cluster, namespace } = keyOf(target.run.id);
    const caller = { cluster, namespace, run: target.run.id, context: target.context, secrets };
    const http = network.client({ ...caller, cluster: via ?? cluster });
    return { ...target, environment, via: via ?? cluster, http, credentials: credentialsFor(caller, environment) };
  };
}

/** Where Argo's manifests install its controller, and so where its providers' Secrets usually are. */
const ARGO_NAMESPACE = "argo-rollouts";

const BARE_ADDRESS = /^https?:\/\/([^/]*@)?[\w-]+(:\d+)?(\/|$)/i;

type Reader = Pick<Caller, "cluster" | "context">;
type SecretData = Readonly<Record<string, string>>;

/** Values are trimmed, as they often end in a newline that nobody meant. */
function credentialsFor(caller: Caller, environment: Environment): ReadCredentials {
  return async (name, from = "configured") => {
    const configured = clusterConfig(caller.context.config, caller.cluster)?.analysis?.credentialsNamespace;
    const namespace = from === "run" ? caller.namespace : (configured ?? ARGO_NAMESPACE);
    if (from === "configured" && environment.deployed && configured === undefined) {
      throw new Error(`Secret "${name}" cannot be read: the run needs a cluster with analysis.credentialsNamespace`);
    }
    const data = await readSecret(caller, environment, { namespace, name });
    const entries = Object.entries(data).map(([key, value]) => [key, value.trim()] as const);
    // A bare name is a Service in the run's namespace, whose owner would then be sent everyone's keys.
    const [bare] = entries.find(([, value]) => BARE_ADDRESS.test(value)) ?? [];
    if (bare !== undefined && from === "configured" && environment.deployed) {
      throw new Error(`the ${bare} in Secret "${name}" must name its Service's namespace, as in http://name.namespace`);
    }
    return Object.fromEntries(entries);
  };
}

/** A Secret's decoded data. One that was given as a file comes before the cluster's, whatever its namespace. */
export async function readSecret(
  { cluster, context }: Reader,
  environment: Environment,
  { namespace: given, name }: { readonly namespace: string; readonly name: string },
): Promise<SecretData> {
  const namespace = given === NONE ? "default" : given;
  const files = environment.secrets.filter((secret) => secret.name === name);
  const file =
    files.find((secret) => secret.namespace === namespace) ?? files.find((secret) => !secret.namespace) ?? files[0];
  if (file) return file.data;

  const secretName = `Secret ${JSON.stringify(name)}`;
  if (cluster === NONE)
    throw new Error(`${secretName} was not given as a file, and there is no cluster to read it from`);
  const secret = await (await context.cluster(cluster)).get(SECRETS, { namespace, name });
  if (!secret) throw new Error(`${secretName} is not found in namespace "${namespace}" of cluster "${cluster}"`);
  return secretData(secret);
}

/** The value of a key that a provider cannot do without. */
export function required(data: SecretData, secret: string, key: string): string {
  const value = Object.hasOwn(data, key) ? data[key] : undefined;
  if (!value) throw new Error(`Secret "${secret}" has no key ${JSON.stringify(key)}`);
  return value;
}
