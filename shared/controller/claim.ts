// An object belongs to one installation. Two with the same configuration, such as a stack and a laptop, see the same
// labels, so the first to act on an object writes its claim there and the other stands aside.

import { randomUUID } from "node:crypto";
import { Conflict, retryOnConflict } from "../base/retry.ts";
import type { Config } from "../config/config.ts";
import { ENABLED_LABEL, PREFIX } from "../config/names.ts";
import type { RecordType } from "../engine/ports.ts";
import type { Context } from "../engine/reconciler.ts";
import { INSTANCE_LABEL } from "../kinds/analysis-run/spec.ts";
import type { Stop } from "../kinds/run.ts";
import type { Resource } from "../kubernetes/cluster.ts";
import { isClusterError } from "../kubernetes/errors.ts";
import type { PartialObject } from "../kubernetes/objects.ts";
import { warnOnce } from "./discovery.ts";
import { orphaned } from "./ownership.ts";

/** Its value is a claimant's id. Setting it to another's hands the object over. */
export const CLAIM_ANNOTATION = `${PREFIX}claimed-by`;

/** One record, written once, which tells this store from every other. A function that claims must declare it. */
export const STORE_ID: RecordType<string> = { name: "store-id" };
const STORE_ID_KEY = { group: "-", name: "id" };

export interface Claimant {
  readonly instanceId: string;
  /** `<instanceId>.<the store's id>`. */
  readonly id: string;
}

/** Keyed by the configuration, which lives as long as the process does. */
const claimants = new WeakMap<Config, Claimant>();

/** Who this installation is. It costs one read in a process. */
export async function claimantOf({ config, records }: Pick<Context, "config" | "records">): Promise<Claimant> {
  const known = claimants.get(config);
  if (known) return known;
  const storeId = await retryOnConflict(async () => {
    const stored = await records.get(STORE_ID, STORE_ID_KEY);
    if (stored) return stored.value;
    const made = randomUUID().slice(-12);
    const written = await records.put(STORE_ID, STORE_ID_KEY, made, { expected: undefined });
    return written ? made : new Conflict("the store's id could not be written");
  });
  const claimant = { instanceId: config.instanceId, id: `${config.instanceId}.${storeId}` };
  claimants.set(config, claimant);
  return claimant;
}

/** The other installation that holds the object, if one does. A label that names our instance overrules another's. */
export function rivalOf({ metadata }: PartialObject, { instanceId, id }: Claimant): string | undefined {
  const holder = metadata.annotations?.[CLAIM_ANNOTATION];
  if (!holder || holder === id) return undefined;
  const namesUs = [ENABLED_LABEL, INSTANCE_LABEL].some((label) => metadata.labels?.[label] === instanceId);
  return namesUs && !holder.startsWith(`${instanceId}.`) ? undefined : holder;
}

/** Whether another installation holds the object. If so, the log says it once for each kind. */
export function standsAside(context: Context, object: PartialObject, claimant: Claimant): boolean {
  const rival = rivalOf(object, claimant);
  if (rival === undefined) return false;
  const message = `standing aside from each ${object.kind} that another installation has claimed. See "podless doctor"`;
  warnOnce(context, message, { theirs: rival, ours: claimant.id });
  return true;
}

export function stopIfClaimedByRival(object: PartialObject, claimant: Claimant, noun: string): Stop | undefined {
  const rival = rivalOf(object, claimant);
  return rival === undefined ? undefined : orphaned(`its ${noun} is claimed by another installation`);
}

/**
 * Claims an object unless another installation has, and says whether it is ours. One that is already claimed costs no
 * call. `verb` is for a type that we may update but not patch.
 */
export async function claim(
  context: Context,
  resource: Resource,
  seen: PartialObject,
  verb: "patch" | "update" = "patch",
): Promise<boolean> {
  const claimant = await claimantOf(context);
  const { namespace, name, uid } = seen.metadata;
  const settled = (object: PartialObject): boolean | undefined => {
    if (standsAside(context, object, claimant)) return false;
    return object.metadata.annotations?.[CLAIM_ANNOTATION] === claimant.id || undefined;
  };
  return (
    settled(seen) ??
    retryOnConflict(async () => {
      const cluster = await context.cluster();
      const object = await cluster.get(resource, { namespace, name });
      if (object?.metadata.uid !== uid) return false;
      const isOurs = settled(object);
      if (isOurs !== undefined) return isOurs;
      const { resourceVersion, annotations } = object.metadata;
      const ours = { [CLAIM_ANNOTATION]: claimant.id };
      try {
        await (verb === "patch"
          ? cluster.patch(resource, { namespace, name }, { metadata: { resourceVersion, annotations: ours } })
          : cluster.update(resource, {
              ...object,
              metadata: { ...object.metadata, annotations: { ...annotations, ...ours } },
            }));
        return true;
      } catch (error) {
        if (isClusterError(error, "Conflict", "NotFound")) return new Conflict(error);
        throw error;
      }
    })
  );
}
