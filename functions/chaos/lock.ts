// Who may run a drill: the fleet's slots in the store, and each cluster's Lease, which also holds its pause.

import * as z from "zod";
import { digest } from "../../shared/base/digest.ts";
import { Conflict, retryOnConflict } from "../../shared/base/retry.ts";
import { counted, truncate } from "../../shared/base/text.ts";
import { timestamp, type Instant } from "../../shared/base/time.ts";
import type { Config } from "../../shared/config/config.ts";
import { OWN_NAMESPACE, PREFIX } from "../../shared/config/names.ts";
import type { Records } from "../../shared/engine/ports.ts";
import type { Context } from "../../shared/engine/reconciler.ts";
import { drillKind, type Drill } from "../../shared/kinds/drill/kind.ts";
import { isNodeVictim, victimTitle, type NodeRef, type Refusal, type Victim } from "../../shared/kinds/drill/status.ts";
import { isRunId, keyOf, type RunId, type Verdict } from "../../shared/kinds/run.ts";
import type { Cluster, KubernetesObject } from "../../shared/kubernetes/cluster.ts";
import { isClusterError, isPermanent } from "../../shared/kubernetes/errors.ts";
import { patchWithRetry } from "../../shared/kubernetes/patch.ts";
import { LEASES, NAMESPACES, NODES } from "../../shared/kubernetes/resources.ts";
import { uncordon } from "./drain.ts";
import { FLEET } from "./records.ts";
import { LAST_DRILL, LEASE_NAME, VICTIM } from "./resources.ts";
import { refusalsFor } from "./rules/refusals.ts";

const LEASE = { namespace: OWN_NAMESPACE, name: LEASE_NAME };
const MAX_ANNOTATION_CHARS = 1000;

/** Each field but the holder is an annotation, so that kubectl can read and write it. */
const ANNOTATIONS = {
  /** Why chaos is paused. Any value pauses it, even an empty one. */
  paused: `${PREFIX}paused`,
  /** The name and the UID of the holder's Node. */
  victim: `${PREFIX}victim`,
  victimUid: `${PREFIX}victim-uid`,
  /** What the holder takes, in words, if that is not one node. */
  target: `${PREFIX}target`,
  /** By this time the holder has given its nodes back, unless its process has died. */
  cordonsUntil: `${PREFIX}cordons-until`,
  /** The holder's verdict, if it has ended without giving the lock back. */
  holderEnded: `${PREFIX}holder-ended`,
  /** When the latest drill that disturbed anything released the lock. */
  coolingSince: `${PREFIX}cooling-since`,
  lastDrill: LAST_DRILL,
};

type Field = keyof typeof ANNOTATIONS | "holder";

/** The cluster's lock and its pause. The lock never expires: time alone does not bring a node back. */
export type Lease = Readonly<Partial<Record<Field, string>>>;
/** `null` removes a field. */
type LeaseChange = Readonly<Partial<Record<Field, string | null>>>;

const UNLOCKED: LeaseChange = {
  holder: null,
  victim: null,
  victimUid: null,
  target: null,
  cordonsUntil: null,
  holderEnded: null,
};

const FLEET_KEY = { group: "fleet", name: "drills" };

/** A drill's identity. Its id would not do, since a stack and a `serve` with one configuration start the same ids. */
export function holderOf({ id, createdAt }: Drill, { instanceId }: Config): string {
  return `${id}#${digest([instanceId, createdAt], 6)}`;
}

/** Whether the lock's holder has one of this installation's slots, and so is a drill of its own. */
export async function hasSlot(holder: string, records: Records | undefined): Promise<boolean> {
  const stored = await records?.get(FLEET, FLEET_KEY);
  return stored?.value.drills.some((id) => holder.startsWith(`${id}#`)) ?? false;
}

/** Takes one of the fleet's slots for a drill, or returns the refusal. It is safe to repeat. */
export function acquireSlot(id: RunId, context: Context): Promise<Refusal[]> {
  const { maxDrills } = context.config.chaos;
  return retryOnConflict(async () => {
    const stored = await context.records.get(FLEET, FLEET_KEY);
    const admitted = stored?.value.drills ?? [];
    if (admitted.includes(id)) return [];
    const active: RunId[] = [];
    for (const other of admitted) if (await isActive(other, context)) active.push(other);
    if (active.length >= maxDrills)
      return refusalsFor("fleet", active, `the fleet is at its limit of ${counted(maxDrills, "drill")}: `);
    if (await context.records.put(FLEET, FLEET_KEY, { drills: [...active, id] }, { expected: stored?.revision }))
      return [];
    return new Conflict("other drills keep taking the fleet's slots");
  });
}

async function isActive(id: RunId, { runs, now }: Context): Promise<boolean> {
  const run = await runs.get(drillKind, id);
  const progress = run?.status.progress;
  if (!run || !progress) return false;
  // After its verdict a drill may still be watching a node that is missing.
  return run.endedAt === undefined || (progress.stage === "recovering" && now() < Date.parse(progress.deadline));
}

export async function readLease(cluster: Cluster): Promise<Lease> {
  const object = await cluster.get(LEASES, LEASE);
  return object ? leaseOf(object) : {};
}

/** As in " for node a-1", to follow "the lock is held". */
export function lockedFor({ victim, target }: Lease): string {
  return victim ? ` for node ${victim}` : target ? ` for ${target}` : "";
}

/** Takes the lock if it is free and `mayAcquire` agrees. Returns the Lease as it then is, whoever holds it. */
export function acquireLock(
  cluster: Cluster,
  { holder, victim, until }: { readonly holder: string; readonly victim: Victim; readonly until: Instant },
  now: Instant,
  mayAcquire: (lease: Lease) => Promise<boolean>,
): Promise<Lease> {
  const taken = isNodeVictim(victim)
    ? { victim: victim.node.name, victimUid: victim.node.uid }
    : { target: victimTitle(victim) };
  return changeLease(cluster, now, async (lease) =>
    lease.holder === undefined && (await mayAcquire(lease))
      ? { ...UNLOCKED, ...taken, holder, cordonsUntil: timestamp(until) }
      : undefined,
  );
}

/** Releases the lock if this drill holds it. The same write starts the cool-down and pauses chaos, if those are wanted. */
export async function releaseLock(
  cluster: Cluster,
  holder: string,
  now: Instant,
  { pauseReason, coolDown }: { readonly pauseReason?: string; readonly coolDown: boolean },
): Promise<void> {
  try {
    await changeLease(cluster, now, (lease) => ({
      paused: lease.paused === undefined ? pauseReason : undefined,
      ...(lease.holder === holder && { ...UNLOCKED, coolingSince: coolDown ? timestamp(now) : undefined }),
      // This changes the Lease even if the drill never held it, so that a stalled `acquireLock` conflicts.
      lastDrill: holder,
    }));
  } catch (error) {
    // A drill that was never allowed to write the Lease has nothing to undo, and must not retry for days.
    if (!isPermanent(error) || (await readLease(cluster)).holder === holder) throw error;
  }
}

/** Keeps the lock, and records that its holder has ended, so that `chaos resume` may release it. */
export async function markHolderEnded(
  cluster: Cluster,
  holder: string,
  now: Instant,
  { phase, pauseReason }: { readonly phase: Verdict; readonly pauseReason?: string },
): Promise<void> {
  await changeLease(cluster, now, (lease) => ({
    paused: lease.paused === undefined ? pauseReason : undefined,
    ...(lease.holder === holder && { holderEnded: phase }),
  }));
}

/** Changes the Lease, on the condition that it is still as `change` saw it, and returns the result. */
async function changeLease(
  cluster: Cluster,
  now: Instant,
  change: (lease: Lease) => LeaseChange | undefined | Promise<LeaseChange | undefined>,
): Promise<Lease> {
  const { uid } = ((await cluster.get(LEASES, LEASE)) ?? (await createLease(cluster))).metadata;
  const result = await patchWithRetry(cluster, LEASES, { ...LEASE, uid }, async (object) => {
    const wanted = await change(leaseOf(object));
    return wanted && patchOf(wanted, now);
  });
  if (result.outcome === "gone") throw new Error(`the Lease ${OWN_NAMESPACE}/${LEASE_NAME} has just been deleted`);
  return leaseOf(result.object);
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

/** Pauses chaos at once, since a drill checks the pause before each action. An earlier reason is kept. */
export function pause(cluster: Cluster, reason: string, now: Instant): Promise<Lease> {
  return changeLease(cluster, now, ({ paused }) => (paused === undefined ? { paused: reason } : undefined));
}

/** A node that carries a drill's mark. */
interface MarkedNode extends NodeRef {
  readonly holder: string;
}

/**
 * Lists the nodes that drills have marked. A drill marks a node only while it holds the lock. So if the Lease is read
 * after this list, the mark of any drill but its holder has been left behind.
 */
export async function fetchMarks(cluster: Cluster, fieldSelector?: string): Promise<MarkedNode[]> {
  const marked: MarkedNode[] = [];
  for await (const { metadata } of cluster.list(NODES, { fieldSelector, metadataOnly: true })) {
    const holder = metadata.annotations?.[VICTIM];
    if (holder !== undefined) marked.push({ name: metadata.name, uid: metadata.uid, holder });
  }
  return marked;
}

/** Takes the marks off, and returns the names of the nodes that also had their drill's cordon. */
async function liftAll(cluster: Cluster, nodes: readonly MarkedNode[]): Promise<string[]> {
  const lifted: string[] = [];
  for (const node of nodes) if (await uncordon(cluster, node, node.holder)) lifted.push(node.name);
  return lifted;
}

/** Lifts each cordon of ours whose drill is no longer alive, and returns the nodes' names. The lock stays as it is. */
export async function liftAbandonedCordons(cluster: Cluster, { runs, now, config }: Context): Promise<string[]> {
  const marked = await fetchMarks(cluster, "spec.unschedulable=true");
  if (marked.length === 0) return [];
  const { holder = "", cordonsUntil = "" } = await readLease(cluster);
  const [id = ""] = holder.split("#");
  const run = isRunId(id) && keyOf(id).kind === drillKind.name ? await runs.get(drillKind, id) : undefined;
  // Of a drill that runs elsewhere, or that the store has lost, only the time tells.
  const isDead =
    run && holderOf(run, config) === holder
      ? run.endedAt !== undefined && !run.status.progress
      : now() > Date.parse(cordonsUntil);
  return liftAll(
    cluster,
    marked.filter((node) => isDead || node.holder !== holder),
  );
}

interface Resumed {
  readonly before: Lease;
  readonly after: Lease;
  /** The nodes that still had a drill's cordon. */
  readonly uncordoned: readonly string[];
}

/**
 * Lifts the pause, and releases the lock of a drill that has ended. `unlock` releases any drill's. It also lifts every
 * cordon of ours but those of a drill that keeps the lock.
 */
export async function resume(
  cluster: Cluster,
  { unlock }: { readonly unlock: boolean },
  now: Instant,
): Promise<Resumed> {
  const marked = await fetchMarks(cluster);
  const before = await readLease(cluster);
  const { holder, holderEnded, victim: name, victimUid: uid, paused } = before;
  const releases = holder !== undefined && (unlock || holderEnded !== undefined);
  // The holder's node is written even if it has no mark, so that a cordon which is on its way conflicts.
  const named = releases && name !== undefined && uid !== undefined ? [{ name, uid, holder }] : [];
  const uncordoned = await liftAll(cluster, [...marked.filter((node) => releases || node.holder !== holder), ...named]);
  if (!releases && paused === undefined) return { before, after: before, uncordoned };

  const after = await changeLease(cluster, now, (lease) => ({
    // A pause that was set after this command began is kept, since the user has not seen it.
    ...(lease.paused === paused && { paused: null }),
    ...(releases && lease.holder === holder && { ...UNLOCKED, coolingSince: timestamp(now) }),
  }));
  return { before, after, uncordoned };
}
