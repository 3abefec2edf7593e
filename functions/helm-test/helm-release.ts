import { createHash } from "node:crypto";
import * as z from "zod";
import type { KubernetesObject } from "../../shared/kubernetes/cluster.ts";
import { filtersSchema, type FluxSnapshot, type Remediation } from "../../shared/kinds/helm-test/kind.ts";
import { parse } from "../../shared/base/validation.ts";
import { truncate } from "../../shared/base/text.ts";
import { durationText } from "../../shared/base/time.ts";
import { PREFIX } from "../../shared/config/names.ts";

const action = z
  .object({
    strategy: z.object({ name: z.string() }).optional(),
    remediation: z
      .object({
        retries: z.number().default(0),
        ignoreTestFailures: z.boolean().optional(),
        remediateLastFailure: z.boolean().optional(),
        strategy: z.enum(["rollback", "uninstall"]).default("rollback"),
      })
      .prefault({}),
  })
  .prefault({});

const short = z.string().max(253);

const snapshot = z.object({
  name: short,
  namespace: short,
  version: z.int().positive(),
  status: short,
  digest: short,
  chartName: short,
  chartVersion: short,
  appVersion: short.optional(),
  configDigest: short.optional(),
  ociDigest: short.optional(),
});

const condition = z.object({
  type: z.string(),
  status: z.string(),
  reason: z.string().default(""),
  message: z.string().default(""),
  observedGeneration: z.number().optional(),
  lastTransitionTime: z.string().optional(),
});

const locationFields = {
  spec: { releaseName: short.optional(), targetNamespace: short.optional(), storageNamespace: short.optional() },
  status: { storageNamespace: short.optional(), history: z.array(snapshot).default([]) },
};

/** Only the fields that identify its release, so that a mistake in its other settings cannot hide the release. */
const locationSchema = z.object({
  spec: z.object({ ...locationFields.spec, kubeConfig: z.unknown().optional() }).prefault({}),
  status: z.object(locationFields.status).prefault({}),
});

const helmReleaseSchema = z.object({
  spec: z.object({
    ...locationFields.spec,
    kubeConfig: z.unknown().optional(),
    suspend: z.boolean().default(false),
    timeout: durationText.optional(),
    install: action,
    upgrade: action,
    test: z
      .object({
        enable: z.boolean().default(false),
        ignoreFailures: z.boolean().default(false),
        timeout: durationText.optional(),
        filters: filtersSchema.optional(),
      })
      .prefault({}),
  }),
  status: z
    .object({
      ...locationFields.status,
      conditions: z.array(condition).default([]),
      lastAttemptedReleaseAction: z.string().optional(),
      failures: z.number().default(0),
      installFailures: z.number().default(0),
      upgradeFailures: z.number().default(0),
    })
    .prefault({}),
});

type HelmRelease = z.output<typeof helmReleaseSchema>;
type Snapshot = z.output<typeof snapshot>;
type ReleaseLocation = z.output<typeof locationSchema>;

/** Throws `InvalidInput`. */
export function parseHelmRelease(object: KubernetesObject): HelmRelease {
  return parse(helmReleaseSchema, object);
}

export function releaseLocationOf(object: KubernetesObject): ReleaseLocation | undefined {
  return locationSchema.safeParse(object).data;
}

export function latestSnapshot({ status }: ReleaseLocation): Snapshot | undefined {
  return status.history.toSorted((a, b) => b.version - a.version)[0];
}

export function storageNamespaceOf({ metadata }: KubernetesObject, { spec, status }: ReleaseLocation): string {
  return status.storageNamespace ?? spec.storageNamespace ?? metadata.namespace ?? "";
}

/** The name that Flux gives the release, for one that it has not yet recorded in its history. */
export function plannedName({ metadata }: KubernetesObject, { spec }: ReleaseLocation): string {
  const name = spec.releaseName ?? (spec.targetNamespace ? `${spec.targetNamespace}-${metadata.name}` : metadata.name);
  if (name.length <= 53) return name;
  return `${name.slice(0, 40)}-${createHash("sha256").update(name).digest("hex").slice(0, 12)}`;
}

/** Whether Flux has reconciled the current spec, and reports Ready. While it is Reconciling, its history may lag. */
export function isReady({ metadata }: KubernetesObject, { status }: HelmRelease): boolean {
  const ready = status.conditions.find(({ type }) => type === "Ready");
  const reconciling = status.conditions.some(({ type }) => type === "Reconciling");
  return !reconciling && ready?.status === "True" && ready.observedGeneration === metadata.generation;
}

export function fluxSnapshotOf({ metadata }: KubernetesObject, release: HelmRelease, latest: Snapshot): FluxSnapshot {
  const { failures, installFailures, upgradeFailures, conditions } = release.status;
  return {
    generation: metadata.generation,
    digest: latest.digest,
    chart: { name: latest.chartName, version: latest.chartVersion, appVersion: latest.appVersion },
    configDigest: latest.configDigest,
    ociDigest: latest.ociDigest,
    ignoreFailures: release.spec.test.ignoreFailures,
    remediation: activeRemediation(release),
    counters: { failures, installFailures, upgradeFailures },
    conditions: ["Released", "Remediated"]
      .flatMap((wanted) => conditions.find(({ type }) => type === wanted) ?? [])
      .map((each) => ({ ...each, message: truncate(each.message, 500) })),
  };
}

function activeRemediation({ spec, status }: HelmRelease): Remediation | undefined {
  const { lastAttemptedReleaseAction: action } = status;
  if (action !== "install" && action !== "upgrade") return undefined;
  const { strategy, retries, ignoreTestFailures, remediateLastFailure } = spec[action].remediation;
  const remedy = action === "install" ? "uninstall" : strategy;
  return {
    action,
    strategy: spec[action].strategy?.name === "RetryOnFailure" ? "retry" : remedy,
    retries,
    ignoreTestFailures,
    remediateLastFailure: remediateLastFailure ?? (action === "upgrade" && retries > 0),
  };
}

/** What a user may put on a HelmRelease or a namespace. */
export const SETTINGS = {
  schedule: `${PREFIX}test-schedule`,
  timeZone: `${PREFIX}test-time-zone`,
  /** Any new value asks for one more test. */
  request: `${PREFIX}test-requested-at`,
  keepGoing: `${PREFIX}test-keep-going`,
  /** For a namespace. A HelmRelease has `spec.test.timeout`. */
  timeout: `${PREFIX}test-timeout`,
} as const;

/** What we put on a HelmRelease. */
export const RESULT = {
  result: `${PREFIX}test-result`,
  ready: `${PREFIX}test-ready`,
  revision: `${PREFIX}test-revision`,
  /** A revision's number is reused after an uninstall, but the snapshot's digest is not. */
  digest: `${PREFIX}test-digest`,
  hooks: `${PREFIX}test-hooks`,
  run: `${PREFIX}test-run`,
  endedAt: `${PREFIX}test-ended-at`,
} as const;

/** Why an opted-in HelmRelease is not being tested, or not as it asks. */
export const NOTICE = `${PREFIX}test-notice`;
