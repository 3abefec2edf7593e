import type { Cron } from "croner";
import { parseCron } from "../../base/cron.ts";
import { messageOf, refuse, within, type Path } from "../../base/errors.ts";
import { jsonBytes } from "../../base/json.ts";
import { suggestion } from "../../base/validation.ts";
import type { ClusterConfig, Config } from "../../config/config.ts";
import { worksIn } from "../../config/lookup.ts";
import type { TriggerConfig } from "../../config/capabilities.ts";
import { LIMITS } from "../analysis-run/spec.ts";
import { planVerification, type TargetCluster } from "./plan.ts";
import {
  listSteps,
  parseVerificationSpec,
  SUPPLIED_BY,
  triggerSourceOf,
  type TriggerSource,
  type VerificationSpec,
} from "./spec.ts";

/** The fields in which text from a cluster is only compared or measured, and cannot choose what a step acts on. */
const HARMLESS_FIELDS = ["revision", "freight", "value"];

/** Checks each trigger's Verification as far as can be done without a cluster. Throws `InvalidInput`. */
export function checkTriggers(config: Config): void {
  for (const [cluster, settings] of Object.entries(config.clusters)) {
    for (const [index, trigger] of (settings.verification?.triggers ?? []).entries()) {
      const at = ["clusters", cluster, "verification", "triggers", index];
      within(at, () => checkTrigger(trigger, settings, { config, cluster }));
    }
  }
}

/** The Verification that a trigger starts. Its steps are by default in the namespace of the Stage or the release. */
export function triggerSpecOf(trigger: TriggerConfig): VerificationSpec {
  if (!trigger.spec) refuse(["files"], 'is read only from a configuration file. In code, give "spec"');
  const spec = parseVerificationSpec(trigger.spec);
  const declared = (spec.args ?? []).map(({ name }) => name);
  for (const [index, { name }] of trigger.args.entries()) {
    if (!declared.includes(name))
      refuse(["args", index, "name"], `the Verification declares no such argument.${suggestion(name, declared)}`);
  }
  const args = spec.args?.map((own) => trigger.args.findLast(({ name }) => name === own.name) ?? own);
  return { ...spec, args, namespace: spec.namespace ?? triggerSourceOf(trigger)?.namespace };
}

export function cronOf({ cron = "", timeZone = "UTC" }: TriggerConfig): Cron {
  try {
    return parseCron(cron, timeZone);
  } catch (error) {
    return refuse(["cron"], `cannot be used in time zone ${JSON.stringify(timeZone)}: ${messageOf(error)}`);
  }
}

function checkTrigger(trigger: TriggerConfig, settings: ClusterConfig, site: TargetCluster): void {
  const spec = triggerSpecOf(trigger);
  if (jsonBytes([spec, trigger.labels]) > LIMITS.specBytes)
    refuse(["spec"], `is larger than ${LIMITS.specBytes / 1000} KB, which is the limit`);
  const source = triggerSourceOf(trigger);
  if (source) checkSource(source, spec, settings);
  else cronOf(trigger);
  const freight = source?.kind === "Stage" && { freight: "1" };
  planVerification({ ...spec, trigger: source && { source, identity: "", args: { revision: "1", ...freight } } }, site);
}

function checkSource(source: TriggerSource, spec: VerificationSpec, settings: ClusterConfig): void {
  const isStorage = source.kind === "Release" && settings.helmTest?.crossNamespaceFrom?.includes(source.namespace);
  if (!worksIn(settings, source.namespace) && !isStorage)
    refuse([source.kind.toLowerCase()], `namespace "${source.namespace}" is not among this cluster's namespaces`);

  const tag = new RegExp(`\\{\\{\\s*args\\.(${SUPPLIED_BY[source.kind].join("|")})\\s*\\}\\}`);
  const visit = (value: unknown, path: Path): void => {
    if (typeof value === "string" && tag.test(value) && !HARMLESS_FIELDS.includes(String(path.at(-1))))
      refuse(path, `text from a ${source.kind} may go only into "revision", "freight" or an argument's "value"`);
    if (typeof value !== "object" || value === null) return;
    for (const [key, inner] of Object.entries(value)) visit(inner, [...path, Array.isArray(value) ? Number(key) : key]);
  };
  for (const { step, path } of listSteps(spec)) visit(step, path);
}
