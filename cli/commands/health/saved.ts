import * as z from "zod";
import {
  applicationKey,
  applicationTarget,
  assessHealth,
  nextStep,
  readApplication,
  stageTarget,
} from "../../../functions/stage-health/index.ts";
import { InvalidInput, refuse } from "../../../shared/base/errors.ts";
import { parse, suggestion } from "../../../shared/base/validation.ts";
import { clusterConfig, DEFAULT_ARGO_CD_NAMESPACE } from "../../../shared/config/lookup.ts";
import { dnsLabel, dnsName } from "../../../shared/config/names.ts";
import { readStage } from "../../../shared/kargo/stage.ts";
import { runObject } from "../../../shared/kinds/run-object.ts";
import { isVerdict, NONE, runId, worse } from "../../../shared/kinds/run.ts";
import { stageHealthKind, type StageHealthRun, type StageHealthSpec } from "../../../shared/kinds/stage-health/kind.ts";
import type { Resource } from "../../../shared/kubernetes/cluster.ts";
import { APPLICATIONS, groupOf, STAGES } from "../../../shared/kubernetes/resources.ts";
import type { Document } from "../../../shared/manifests/documents.ts";
import { located, positionText } from "../../../shared/manifests/located.ts";
import { readWrittenConfiguration } from "../../configuration.ts";
import { EXIT_OF_PHASE, exitWith } from "../../exit.ts";
import { localUser } from "../../local/user.ts";
import { readDocuments } from "../../read-documents.ts";
import { writeReports } from "../../reports/verdict.ts";
import { print, printData } from "../../terminal/output.ts";
import { paint, painted, plain } from "../../terminal/text.ts";
import { stageHealthView } from "../../views/stage-health.ts";
import type { HealthOptions } from "../health.ts";

const named = z.object({ metadata: z.object({ name: dnsName, namespace: dnsLabel.nullish() }) });

interface Saved<Value> {
  readonly namespace: string;
  readonly name: string;
  readonly value: Value;
  readonly document: Document;
}

/** Judges saved objects by the rules of a live run. Unless one is named, that is every Stage, or if there is none, every Application. */
export async function judgeSaved(
  files: readonly string[],
  asked: StageHealthSpec,
  options: HealthOptions,
): Promise<void> {
  const documents = await readDocuments(files, {
    what: "Stage or Application",
    kinds: [STAGES.kind, APPLICATIONS.kind],
    uses: (document) => isOf(STAGES, document) || isOf(APPLICATIONS, document),
  });
  const argoNamespace = options.argocdNamespace ?? (await configuredNamespace(options));
  const applications = saved(documents, APPLICATIONS, argoNamespace, readApplication);
  const stages = [...saved(documents, STAGES, options.namespace ?? NONE, readStage).values()];
  const now = Date.now();

  const withoutStages = asked.app !== undefined || (stages.length === 0 && asked.stage === undefined);
  const chosen: { stage?: (typeof stages)[number]; app?: Pick<StageHealthSpec, "app" | "appNamespace"> }[] =
    withoutStages
      ? chooseApplications([...applications.values()], asked, argoNamespace).map((app) => ({ app }))
      : choose(stages, asked, options, files).map((stage) => ({ stage }));
  const runs = chosen.map(({ stage, app }): StageHealthRun => {
    const spec = { ...asked, ...app, stage: stage?.name };
    const accepted = stageHealthKind.accept?.(spec);
    const target = stage ? stageTarget(stage.value, spec, argoNamespace) : applicationTarget(spec, argoNamespace);
    const assessment = assessHealth(
      target,
      (each) => applications.get(applicationKey(each))?.value ?? "was not found in the files",
    );
    const { status } = nextStep({ spec, status: stageHealthKind.pending, createdAt: now }, target, assessment, now);
    const place = { cluster: NONE, namespace: stage?.namespace ?? NONE, name: stage?.name ?? spec.app ?? NONE };
    const id = runId({ ...place, kind: stageHealthKind.name, occasion: "saved" });
    return {
      ...accepted,
      id,
      spec,
      status,
      reason: status.message,
      startedBy: localUser(),
      createdAt: now,
      endedAt: now,
    };
  });

  writeReports(options, runs);
  if (options.output) {
    const items = runs.map((run) => runObject(run, stageHealthKind.apiVersion));
    await printData(items.length === 1 ? items[0] : { items }, options.output);
  } else {
    print(...runs.flatMap((run) => ["", ...described(run, now)]).slice(1));
  }
  exitWith(
    EXIT_OF_PHASE[
      runs
        .map(({ status }) => status.phase)
        .filter(isVerdict)
        .reduce(worse)
    ],
  );
}

async function configuredNamespace(options: HealthOptions): Promise<string> {
  const { config } = await readWrittenConfiguration(options);
  const names = Object.keys(config.clusters);
  const cluster = clusterConfig(config, options.cluster ?? (names.length === 1 ? names.join() : NONE));
  return cluster?.stageHealth?.argoCD?.namespace ?? DEFAULT_ARGO_CD_NAMESPACE;
}

function isOf(resource: Resource, { kind, apiVersion = resource.apiVersion }: Document): boolean {
  return kind === resource.kind && groupOf({ apiVersion }) === groupOf(resource);
}

function saved<Value>(
  documents: readonly Document[],
  resource: Resource,
  defaultNamespace: string,
  read: (object: unknown) => Value,
): Map<string, Saved<Value>> {
  const objects = new Map<string, Saved<Value>>();
  for (const document of documents) {
    if (!isOf(resource, document)) continue;
    located(document, () => {
      const { name, namespace } = parse(named, document.value).metadata;
      const object = { name, namespace: namespace ?? defaultNamespace, value: read(document.value), document };
      const twin = objects.get(applicationKey(object));
      if (twin && JSON.stringify(twin.value) !== JSON.stringify(object.value)) {
        const message = `another ${resource.kind} "${name}" is at ${positionText(twin.document.locate(["metadata", "name"]))}`;
        refuse(["metadata", "name"], message);
      }
      objects.set(applicationKey(object), object);
    });
  }
  return objects;
}

/** A name with no namespace means the one in Argo CD's namespace, or else those of that name in any. */
function chooseApplications(
  applications: readonly Saved<unknown>[],
  { app, appNamespace }: StageHealthSpec,
  argoNamespace: string,
): Pick<StageHealthSpec, "app" | "appNamespace">[] {
  const named = applications.filter(({ name }) => name === (app ?? name));
  const isPlain =
    app !== undefined && (appNamespace !== undefined || named.some(({ namespace }) => namespace === argoNamespace));
  if (isPlain || named.length === 0) return [{ app, appNamespace }];
  return named.map(({ name, namespace }) => ({ app: name, appNamespace: namespace }));
}

function choose<Value>(
  stages: readonly Saved<Value>[],
  { stage }: StageHealthSpec,
  { namespace }: HealthOptions,
  files: readonly string[],
): Saved<Value>[] {
  const chosen = stages.filter(
    (each) => each.name === (stage ?? each.name) && each.namespace === (namespace ?? each.namespace),
  );
  if (chosen.length > 0) return chosen;
  const which = `${stage === undefined ? "" : ` "${stage}"`}${namespace === undefined ? "" : ` of namespace "${namespace}"`}`;
  const names = stages.map(({ name }) => name).filter((name) => name !== stage);
  const hint =
    stages.length === 0 ? " To judge an Application alone, name it with --app." : suggestion(stage ?? "", names);
  throw new InvalidInput(`there is no Stage${which} in ${files.join(", ")}.${hint}`);
}

function described(run: StageHealthRun, now: number): string[] {
  const verdict = `${paint.bold(painted(run.status.phase))}: ${plain(run.status.message ?? "")}`;
  return [...stageHealthView.frame(run, now, new Map()), "", verdict];
}
