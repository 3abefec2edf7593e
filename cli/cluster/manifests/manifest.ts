import type { Config } from "../../../shared/config/config.ts";
import type { Resource } from "../../../shared/kubernetes/cluster.ts";
import { PREFIX } from "../../../shared/config/names.ts";
import type { Definition } from "../../../shared/engine/definition.ts";

/** On all that is printed for one installation, so that it can be found, pruned and removed. */
export const INSTALLATION_LABEL = `${PREFIX}instance`;

export interface ClusterManifest {
  readonly apiVersion: string;
  readonly kind: string;
  readonly metadata: {
    readonly name: string;
    readonly namespace?: string;
    readonly labels?: Readonly<Record<string, string>>;
  };
  readonly [field: string]: unknown;
}

/** One installation in one cluster: what manifests are made from. */
export interface ClusterInstallation {
  readonly config: Config;
  readonly definitions: readonly Definition[];
  readonly cluster: string;
  /** Absent while no stack is known. There are then no webhooks. */
  readonly hooks?: Hooks;
}

export interface Hooks {
  /** The API as the cluster reaches it. */
  readonly url: string;
  readonly token: string;
  /** In base64. Without it the API server trusts its system's authorities. */
  readonly caBundle?: string;
}

export function manifest(
  { config }: ClusterInstallation,
  { apiVersion, kind }: Resource,
  { name, namespace }: { readonly name: string; readonly namespace?: string },
  fields: object = {},
): ClusterManifest {
  const labels = { [INSTALLATION_LABEL]: config.instanceId };
  return { apiVersion, kind, metadata: { name, ...(namespace !== undefined && { namespace }), labels }, ...fields };
}
