import * as z from "zod";
import { patchWithRetry } from "../../shared/cluster/amend.ts";
import { isClusterError, type Cluster, type KubernetesObject } from "../../shared/cluster/cluster.ts";
import { LEASES, NAMESPACES } from "../../shared/cluster/resources.ts";
import { OWN_NAMESPACE, PREFIX } from "../../shared/config/names.ts";
import { truncate } from "../../shared/text.ts";
import { timestamp, type Instant } from "../../shared/units/time.ts";
import { LAST_DRILL, LEASE_NAME } from "./names.ts";

const LEASE = { namespace: OWN_NAMESPACE, name: LEASE_NAME };
const MAX_ANNOTATION_CHARS = 1000;

/** Each field but the holder is an annotation, so that kubectl can read and write it. */
const ANNOTATIONS = {
  /** Why chaos is paused. Any value pauses it, even an empty one. */
  paused: `${PREFIX}paused`,
  /** The name and the UID of the holder's Node. */
  victim: `${PREFIX}victim`,
  victimUid: `${PREFIX}victim-uid`,
  /** The holder's verdict, if it has ended without giving the lock back. */
  holderEnded: `${PREFIX}holder-ended`,
  /** When the latest drill that touched a node let go of it. */
  coolingSince: `${PREFIX}cooling-since`,
  lastDrill: LAST_DRILL,
};

type Field = keyof typeof ANNOTATIONS | "holder";

/** The cluster's lock and its pause. The lock never expires: time alone does not bring a node back. */
export type Lease = Readonly<Partial<Record<Field, string>>>;
/** `null` removes a field. */
export type LeaseChange = Readonly<Partial<Record<Field, string | null>>>;

export const UNLOCKED: LeaseChange = { holder: null, victim: null, victimUid: null, holderEnded: null };

export async function readLease(cluster: Cluster): Promise<Lease> {
  const object = await cluster.get(LEASES, LEASE);
  return object ? leaseOf(object) : {};
}

/** Changes the Lease on the condition that it is still as `change` saw it, and gives it as it then is. */
export async function changeLease(
  cluster: Cluster,
  now: Instant,
  change: (lease: Lease) => LeaseChange | undefined | Promise<LeaseChange | undefined>,
): Promise<Lease> {
  const { uid } = ((await cluster.get(LEASES, LEASE)) ?? (await createLease(cluster))).metadata;
  const amended = await patchWithRetry(cluster, LEASES, { ...LEASE, uid }, async (object) => {
    const wanted = await change(leaseOf(object));
    return wanted && patchOf(wanted, now);
  });
  if (amended.outcome === "gone") throw new Error(`the Lease ${OWN_NAMESPACE}/${LEASE_NAME} has just been deleted`);
  return leaseOf(amended.object);
}

const specSchema = z.object({ holderIdentity: z.string().nullish() }).optional();

function leaseOf({ metadata: { annotations = {} }, spec }: KubernetesObject): Lease {
  const notes = Object.entries(ANNOTATIONS).flatMap(([field, key]) => {
    const value = annotations[key];
    return value === undefined ? [] : [[field, truncate(value, MAX_ANNOTATION_CHARS)] as const];
  });
  return { ...Object.fromEntries(notes), holder: specSchema.parse(spec)?.holderIdentity || undefined };
}

function patchOf({ holder, ...notes }: LeaseChange, now: Instant): object {
  const given: Readonly<Record<string, string | null | undefined>> = notes;
  const annotations = Object.fromEntries(Object.entries(ANNOTATIONS).map(([field, key]) => [key, given[field]]));
  // A Lease's times have microseconds.
  const acquireTime = holder && timestamp(now).replace("Z", "000Z");
  return { metadata: { annotations }, ...(holder !== undefined && { spec: { holderIdentity: holder, acquireTime } }) };
}

async function createLease(cluster: Cluster): Promise<KubernetesObject> {
  const create = (): Promise<KubernetesObject> => cluster.create(LEASES, OWN_NAMESPACE, { metadata: LEASE, spec: {} });
  try {
    return await create().catch(async (error: unknown) => {
      if (!isClusterError(error, "NotFound")) throw error;
      // A stack's manifests bring the namespace. A laptop may be the first to need it.
      await cluster.create(NAMESPACES, undefined, { metadata: { name: OWN_NAMESPACE } });
      return create();
    });
  } catch (error) {
    const theirs = isClusterError(error, "AlreadyExists") ? await cluster.get(LEASES, LEASE) : undefined;
    if (!theirs) throw error;
    return theirs;
  }
}
