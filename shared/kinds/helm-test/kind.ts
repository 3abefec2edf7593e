import * as z from "zod";
import { durationText } from "../../base/time.ts";
import { addIssue, parse } from "../../base/validation.ts";
import { dnsLabel } from "../../config/names.ts";
import type { Kind } from "../kind.ts";
import type { Run } from "../run.ts";
import type { Condition, Counters, HelmTestStatus } from "./status.ts";

/** The same default as in Helm and Flux. */
export const DEFAULT_TIMEOUT = "5m";
export const MAX_HOOKS = 100;

/** Helm's own rule, which also makes it safe in a label selector. */
export const releaseName = z
  .string()
  .regex(
    /^[a-z0-9]([a-z0-9.-]{0,51}[a-z0-9])?$/,
    'must be a release\'s name: up to 53 lower-case letters, digits, "." and "-"',
  );

export const filtersSchema = z
  .array(z.strictObject({ name: z.string().min(1).max(253), exclude: z.boolean().optional() }))
  .max(MAX_HOOKS);

/** What a request may say. The release's namespace is the run's. */
export const requestSchema = z
  .strictObject({
    release: releaseName,
    /** The run tests this revision or none. By default, whichever is the latest when it begins. */
    revision: z.int().positive().optional(),
    driver: z.enum(["secret", "configmap"]).optional(),
    storageNamespace: dnsLabel.optional(),
    filters: filtersSchema.optional(),
    /** The timeout for each wait, as in Helm, and not for the whole run. */
    timeout: durationText.optional(),
    keepGoing: z.boolean().optional(),
    /** A rendered chart's objects, in the place of release storage. */
    manifests: z.array(z.record(z.string(), z.unknown())).optional(),
  })
  .superRefine((value, context) => {
    for (const field of ["revision", "driver", "storageNamespace"] as const) {
      const message = "is about release storage, which a rendered chart does not have";
      if (value.manifests && value[field] !== undefined) addIssue(context, [field], message);
    }
  });

export type Filter = z.output<typeof filtersSchema>[number];

export interface HelmTestSpec extends z.output<typeof requestSchema> {
  /** Only discovery sets it. */
  readonly flux?: FluxSnapshot;
}

/** A HelmRelease as it stood when its test was started. */
export interface FluxSnapshot {
  readonly generation?: number;
  /** The digest of the latest snapshot in its history. */
  readonly digest: string;
  readonly chart: { readonly name: string; readonly version: string; readonly appVersion?: string };
  readonly configDigest?: string;
  readonly ociDigest?: string;
  readonly ignoreFailures: boolean;
  /** The remediation settings of its last attempted action, if it has made one. */
  readonly remediation?: Remediation;
  /** Flux's failure counters, plus our earlier failures on this revision. */
  readonly counters: Counters;
  /** `Released` and `Remediated`. */
  readonly conditions: readonly Condition[];
}

export interface Remediation {
  readonly action: "install" | "upgrade";
  readonly strategy: "rollback" | "uninstall" | "retry";
  /** Negative for no limit. */
  readonly retries: number;
  readonly remediateLastFailure: boolean;
  readonly ignoreTestFailures?: boolean;
}

export type HelmTest = Run<HelmTestSpec, HelmTestStatus>;

export const helmTestKind: Kind<HelmTestSpec, HelmTestStatus> = {
  apiVersion: "podless.dev/v1alpha1",
  name: "HelmTest",
  capability: "helmTest",
  scope: "namespace",
  pending: { phase: "Pending", progress: { stage: "queued" } },
  accept(value) {
    const spec = parse(requestSchema, value, ["spec"]);
    return { spec, owner: { kind: "Release", name: spec.release }, revision: spec.revision?.toString() };
  },
};
