import * as z from "zod";
import { SECRETS } from "../../../shared/cluster/resources.ts";
import { clusterConfig } from "../../../shared/config/lookup.ts";
import { dnsName } from "../../../shared/config/names.ts";
import type { Host } from "../../../shared/engine/host.ts";
import type { Caller } from "../../../shared/http/route.ts";
import { NONE } from "../../../shared/kinds/run-id.ts";
import type { Credentials } from "./provider.ts";

/** Where Argo's manifests install its controller, and so where its providers' Secrets usually are. */
const ARGO_NAMESPACE = "argo-rollouts";

const secretData = z.record(z.string(), z.string()).default({});

/** A Secret given as a file comes first. Values are trimmed, as they often end in a newline that nobody meant. */
export function credentialsFor(caller: Caller, host: Host): Credentials {
  return async (name, from = "configured") => {
    if (!dnsName.safeParse(name).success) throw new Error(`${JSON.stringify(name)} is not the name of a Secret`);
    const configured = clusterConfig(caller.context.config, caller.cluster)?.analysis?.credentialsNamespace;
    const own = caller.namespace === NONE ? "default" : caller.namespace;
    const namespace = from === "run" ? own : (configured ?? (host.deployed ? undefined : ARGO_NAMESPACE));

    const namesakes = host.secrets.filter((secret) => secret.name === name);
    const file = namesakes.find((secret) => secret.namespace === namespace) ?? namesakes[0];
    const data = file?.data ?? (await fromCluster(caller, namespace, name));
    return Object.fromEntries(Object.entries(data).map(([key, value]) => [key, value.trim()]));
  };
}

async function fromCluster({ cluster, context }: Caller, namespace: string | undefined, name: string): Promise<Record<string, string>> {
  if (cluster === NONE) throw new Error(`Secret "${name}" was not given as a file, and there is no cluster to read it from`);
  if (namespace === undefined) {
    throw new Error(`Secret "${name}" cannot be read: set clusters.${cluster}.analysis.credentialsNamespace`);
  }
  const secret = await (await context.cluster(cluster)).get(SECRETS, { namespace, name });
  if (!secret) throw new Error(`Secret "${name}" is not found in namespace "${namespace}" of cluster "${cluster}"`);
  const encoded = Object.entries(secretData.parse(secret.data ?? undefined));
  return Object.fromEntries(encoded.map(([key, value]) => [key, Buffer.from(value, "base64").toString()]));
}

/** The value of a key that a provider cannot do without. */
export function required(data: Readonly<Record<string, string>>, secret: string, key: string): string {
  const value = Object.hasOwn(data, key) ? data[key] : undefined;
  if (!value) throw new Error(`Secret "${secret}" has no key ${JSON.stringify(key)}`);
  return value;
}
