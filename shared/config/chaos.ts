import * as z from "zod";
import { durationText, millisecondsOf, MINUTE } from "../base/time.ts";
import { addIssue } from "../base/validation.ts";
import { dnsLabel, dnsName, qualifiedName } from "./names.ts";

export const WEEKDAYS = ["Sun", "Mon", "Tue", "Wed", "Thu", "Fri", "Sat"] as const;
export const POOL_KINDS = ["deckhouse", "eks", "autoScalingGroup", "karpenter", "clusterApi"] as const;
export type PoolKind = (typeof POOL_KINDS)[number];

/** It becomes part of a run's id. */
export const groupName = z
  .string()
  .regex(/^[A-Za-z0-9][\w.-]{0,252}$/, 'must be letters, digits, ".", "_" and "-", starting with a letter or digit');

const timeZone = z.string().refine(isTimeZone, 'must be a time zone such as "Europe/Berlin" or "UTC"');
const NOT_A_TIME = 'must be a time of day in quotes, from "00:00" to "24:00"';
const timeOfDay = z.string(NOT_A_TIME).regex(/^(([01]?\d|2[0-3]):[0-5]\d|24:00)$/, NOT_A_TIME);
const date = z.iso.date('must be a date such as "2030-12-24"');

const window = z
  .strictObject({
    days: z.array(z.enum(WEEKDAYS)).min(1).optional().describe("The days on which it opens. By default all."),
    from: timeOfDay.refine((time) => time !== "24:00", 'must be "00:00" for midnight').default("00:00"),
    to: timeOfDay.default("24:00").describe("If this is before `from`, the window ends on the next day."),
    timeZone: timeZone.optional(),
  })
  .refine(({ from, to }) => from.padStart(5, "0") !== to.padStart(5, "0"), {
    path: ["to"],
    error: 'is the same as "from", so the window never opens',
  });

const dateRange = z
  .strictObject({ from: date, to: date })
  .refine(({ from, to }) => from <= to, { path: ["to"], error: 'is before "from"' });

const guards = z
  .array(
    z.union(
      [
        qualifiedName,
        z.strictObject({
          template: qualifiedName.describe("The namespace that it runs in, and the template's name."),
          clusterScope: z.boolean().optional().describe("Whether it is a ClusterAnalysisTemplate."),
          args: z.record(z.string(), z.string()).optional(),
        }),
      ],
      { error: 'must be "namespace/name", or a mapping with a template' },
    ),
  )
  .max(5)
  .default([]);

const group = z
  .strictObject({
    deckhouse: dnsName.optional().describe("A Deckhouse NodeGroup."),
    eks: groupName.optional().describe("An EKS managed node group."),
    autoScalingGroup: z
      .string()
      .regex(/^[^*?$:]{1,255}$/, "must be the name of one Auto Scaling group, not its ARN")
      .optional()
      .describe("A self-managed Auto Scaling group of an EKS cluster."),
    karpenter: dnsName.optional().describe("A Karpenter NodePool."),
    clusterApi: qualifiedName.optional().describe('A Cluster API MachineDeployment, as "namespace/name".'),
    managementCluster: dnsLabel.optional().describe("The configured cluster that holds the MachineDeployment."),
    name: groupName.optional().describe("What commands and runs call the group. By default the pool's own name."),
    // The period is parsed when it is used, so that a bad one disables only its own group.
    period: z.union([z.string(), z.number()]).optional().describe("The mean time between drills. By default 6h."),
    guard: guards.describe("AnalysisTemplates that must keep passing during this group's drills."),
  })
  .superRefine((value, context) => {
    if (POOL_KINDS.filter((kind) => value[kind] !== undefined).length !== 1)
      addIssue(context, [], `needs exactly one of ${POOL_KINDS.join(", ")}`);
    else if (value.managementCluster !== undefined && value.clusterApi === undefined)
      addIssue(context, ["managementCluster"], "is only for a clusterApi group");
    else if (value.name === undefined && !groupName.safeParse(nameOfGroup(value)).success)
      addIssue(context, ["name"], "is required, since the pool's own name cannot be part of a run's id");
  });

/** Longer than the function's timeout, so that a stalled step of one drill cannot evict a pod during the next. */
const MIN_COOL_DOWN = 2 * MINUTE;

export const chaosConfig = z
  .strictObject({
    dryRun: z.boolean().default(true).describe("Only false lets a drill touch anything."),
    groups: z.array(group).max(200).default([]).describe("The groups that opt in."),
    deckhouse: z.boolean().default(true).describe("false ignores Deckhouse's objects, and drops the rights to them."),
    guard: guards.describe("AnalysisTemplates that must keep passing during every drill."),
    windows: z.array(window).min(1).max(50).optional().describe("When a drill may begin. By default at any time."),
    excludeDates: z
      .array(z.union([date, dateRange], { error: "must be a date, or a mapping with from and to" }))
      .max(500)
      .default([])
      .describe("Dates on which no drill begins."),
    timeZone: timeZone.optional().describe("For dates, and for windows that name none. By default UTC."),
    coolDown: durationText
      .pipe(z.string().refine((text) => millisecondsOf(text) >= MIN_COOL_DOWN, "must be at least 2m"))
      .default("30m")
      .describe("The least time from the end of one drill to the start of the next."),
    drainTimeout: durationText.default("10m").describe("How long a drain may take before it is undone."),
    recoveryTimeout: durationText.default("20m").describe("How long the cluster may take to heal."),
    guardTimeout: durationText.default("10m").describe("How long one run of a guard may take."),
    evictEmptyDir: z.boolean().default(false).describe("Whether a pod with an emptyDir volume may be evicted."),
    seed: z.string().optional().describe("Changes the minutes at which drills come up. By default the instanceId."),
  })
  .superRefine((value, context) => {
    const names = value.groups.map(nameOfGroup);
    for (const [index, entry] of value.groups.entries()) {
      const refuse = (message: string): void => addIssue(context, ["groups", index], message);
      if (names[index] && names.indexOf(names[index]) < index)
        refuse(`an earlier group is also called "${names[index]}": give one of them a "name"`);
      if (entry.deckhouse !== undefined && !value.deckhouse) refuse('is a Deckhouse group, but "deckhouse" is false');
    }
  })
  .describe("Takes a node away now and then, and watches the cluster heal.");

export const fleetChaosConfig = z
  .strictObject({ maxDrills: z.int().min(1).max(100).describe("How many clusters may have a drill at once.") })
  .default({ maxDrills: 1 });

export type ChaosConfig = z.output<typeof chaosConfig>;
export type GroupConfig = z.output<typeof group>;
export type GuardConfig = GroupConfig["guard"][number];

export function nameOfGroup(entry: Partial<Record<PoolKind | "name", string>>): string {
  const own = POOL_KINDS.map((kind) => entry[kind]).find((name) => name !== undefined) ?? "";
  return entry.name ?? (entry.clusterApi === undefined ? own : own.slice(own.indexOf("/") + 1));
}

function isTimeZone(name: string): boolean {
  // Making a formatter loads locale data, which every function's cold start would pay for. The list lacks only aliases.
  if (name === "UTC" || Intl.supportedValuesOf("timeZone").includes(name)) return true;
  try {
    return new Intl.DateTimeFormat("en", { timeZone: name }).resolvedOptions().timeZone !== "";
  } catch {
    return false;
  }
}
