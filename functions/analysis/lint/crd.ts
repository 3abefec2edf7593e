// podless reads some things that the API server refuses, such as a number where text is meant. A file that is to be
// applied to a cluster must not have them.

import * as z from "zod";
import { problemsOf, type Path, type Problem } from "../../../shared/base/errors.ts";
import { isObject } from "../../../shared/base/json.ts";
import { wasUnquoted } from "../../../shared/base/spellings.ts";
import { parse } from "../../../shared/base/validation.ts";
import { dnsLabel, dnsName } from "../../../shared/config/names.ts";
import type { Finding } from "./findings.ts";

const NAME_PART = "[A-Za-z0-9](?:[\\w.-]{0,61}[A-Za-z0-9])?";
const NAME_RULE = 'up to 63 letters, digits, ".", "_" and "-", with a letter or digit at each end';
const keyOf = (flags = ""): z.ZodString =>
  z
    .string()
    .regex(
      new RegExp(`^(?:[a-z0-9][a-z0-9.-]{0,252}/)?${NAME_PART}$`, flags),
      `must be a name of ${NAME_RULE}, after any prefix`,
    );
const labelValue = z.string().regex(new RegExp(`^(?:${NAME_PART})?$`), `must be ${NAME_RULE}`);

/** An object that has only these fields. Those in `unchecked` may hold anything. */
function only(checked: z.ZodRawShape, unchecked = ""): z.ZodType {
  const optional = Object.entries(checked).map(([name, schema]) => [name, z.nullish(schema)] as const);
  const others = (unchecked.match(/\w+/g) ?? []).map((name) => [name, z.unknown().optional()] as const);
  return z.strictObject(Object.fromEntries([...optional, ...others]));
}

const metadata = only(
  {
    name: dnsName,
    namespace: dnsLabel.or(z.literal("")),
    labels: z.record(keyOf(), labelValue.nullable()),
    annotations: z.record(keyOf("i"), z.string().nullable()),
  },
  `generateName uid resourceVersion generation creationTimestamp deletionTimestamp deletionGracePeriodSeconds
   finalizers ownerReferences managedFields selfLink`,
);

const texts = z.array(z.string());
const whole = z.int();

// Kubernetes keeps adding fields to a Job and a Pod, so a field that is not here may be a newer one.
const containers = z.array(
  z.looseObject({ name: z.string(), image: z.string().nullish(), command: texts.nullish(), args: texts.nullish() }),
);
const podSpec = z.looseObject({ containers, initContainers: containers.nullish() });
const job = z.looseObject({
  // Go writes an empty creationTimestamp into every run that it has made.
  metadata: only({}, "labels annotations creationTimestamp").nullish(),
  spec: z.looseObject({
    template: only({ spec: podSpec }, "metadata"),
    backoffLimit: whole.nullish(),
    activeDeadlineSeconds: whole.nullish(),
    ttlSecondsAfterFinished: whole.nullish(),
    completions: whole.nullish(),
    parallelism: whole.nullish(),
  }),
});

const manifest = z.looseObject({
  metadata,
  spec: z.looseObject({
    metrics: z.array(z.looseObject({ provider: z.looseObject({ job: job.nullish() }) })).nullish(),
  }),
});

/** For an AnalysisRun or a template whose spec has been parsed, which is when unquoted text gets its spelling back. */
export function lintAgainstCrd(object: unknown): Finding[] {
  const refused =
    (remedy: string) =>
    (problem: Problem): Finding => ({ ...problem, rule: "refused-by-cluster", remedy });
  return [
    ...problemsOf(() => parse(manifest, object)).map(refused("Correct it: the API server refuses the object.")),
    ...unquotedIn(object, []).map(refused("Put it in quotes: the API server refuses the object.")),
  ];
}

function unquotedIn(value: unknown, path: Path): Problem[] {
  // The CRD lets a plugin's settings be anything.
  if (path.at(-1) === "plugin" && path.at(-2) === "provider") return [];
  if (!Array.isArray(value) && !isObject(value)) return [];
  const members: [string | number, unknown][] = Array.isArray(value) ? [...value.entries()] : Object.entries(value);
  return members.flatMap(([key, member]) =>
    typeof member === "string" && wasUnquoted(value, key)
      ? { path: [...path, key], message: "must be text, and without quotes YAML reads it as a number or a boolean" }
      : unquotedIn(member, [...path, key]),
  );
}
