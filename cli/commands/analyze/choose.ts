import { isDeepStrictEqual } from "node:util";
import { InvalidInput } from "../../../shared/base/errors.ts";
import { suggestion } from "../../../shared/base/validation.ts";
import { overrideArgument } from "../../../shared/kinds/analysis-run/arguments.ts";
import { analysisRunKind } from "../../../shared/kinds/analysis-run/kind.ts";
import { planMetrics } from "../../../shared/kinds/analysis-run/plan.ts";
import {
  parseRunSpec,
  parseTemplateSpec,
  type Argument,
  type TemplateRef,
} from "../../../shared/kinds/analysis-run/spec.ts";
import {
  expandTemplates,
  InvalidTemplate,
  mergeTemplates,
  templatesIn,
  templateTitle,
  type TemplateLookup,
} from "../../../shared/kinds/analysis-run/templates.ts";
import type { Placement } from "../../../shared/kinds/kind.ts";
import { NONE } from "../../../shared/kinds/run.ts";
import { CLUSTER_ANALYSIS_TEMPLATES } from "../../../shared/kubernetes/resources.ts";
import { located, positionText, refuseAt } from "../../../shared/manifests/located.ts";
import type { Session } from "../../session.ts";
import type { AnalysisFile, Files } from "./files.ts";
import { checkArguments, locatedError, locatedIn, type Locate, type PreparedAnalysis } from "./prepared.ts";

export interface AnalysisChoice {
  readonly template?: readonly string[];
  readonly arg?: readonly Argument[];
}

/** Running only some of what the files hold would pass a release on part of its checks, so that takes a flag. */
export async function chooseAnalysis(
  { runs, templates }: Files,
  options: AnalysisChoice,
  session: Pick<Session, "place" | "cluster">,
): Promise<PreparedAnalysis> {
  const { template: names = [], arg: given = [] } = options;
  const [run, ...otherRuns] = runs;
  if (!run || names.length > 0) return fromTemplates(templates, names, given, session);
  const [other] = [...otherRuns, ...templates];
  if (other) {
    const first = positionText(run.document.locate(["kind"]));
    const message = `this ${other.kind} cannot run together with the AnalysisRun at ${first}. Give one run, or templates`;
    refuseAt(other.document, ["kind"], templates.length > 0 ? `${message}, or choose with --template` : message);
  }
  return fromRun(run, given, session);
}

/** An AnalysisRun from a file, to be run afresh. Its `status` and `terminate` tell how an earlier run ended. */
function fromRun(file: AnalysisFile, given: readonly Argument[], session: Pick<Session, "place">): PreparedAnalysis {
  const { name, metadata, document } = file;
  const whereIs: PreparedAnalysis["whereIs"] = (path) => document.locate(path);
  const { terminate: _, ...written } = located(document, () => parseRunSpec(file.spec));
  checkArguments(given, [{ args: written.args, whereIs }]);
  const spec = { ...written, args: written.args?.map((declared) => overrideArgument(declared, given)) };
  const analysis = { spec, annotations: metadata.annotations ?? undefined };
  locatedIn(whereIs, () => planMetrics(analysis));
  const placement = session.place(analysisRunKind, metadata.namespace);
  return { ...analysis, name, placement, labels: metadata.labels ?? undefined, whereIs };
}

type ClusterLookup = Pick<Session, "place" | "cluster">;

/** Merges the templates that `names` has, or else all those in the files. The files come before the cluster. */
async function fromTemplates(
  files: readonly AnalysisFile[],
  names: readonly string[],
  given: readonly Argument[],
  session: ClusterLookup,
): Promise<PreparedAnalysis> {
  const byTitle = titled(files);
  const chosen = names.length > 0 ? files.filter(({ name }) => names.includes(name)) : files;
  const placement = session.place(analysisRunKind, namespaceOf(chosen));
  const lookup = lookupIn(byTitle, placement, session);
  const within =
    (ref: TemplateRef): Locate =>
    (path) =>
      byTitle.get(templateTitle(ref))?.document.locate(path) ?? templateTitle(ref);

  try {
    const roots = names.length > 0 ? await named(names, files, lookup, placement) : files.map(refOf);
    const templates = await expandTemplates(roots, lookup);
    checkArguments(
      given,
      templates.map((template) => ({ args: template.spec.args, whereIs: within(template) })),
    );
    const { spec, annotations, originOf } = mergeTemplates(templates, given);
    const name = roots[0]?.templateName ?? "";
    const whereIs: Locate = (path) => {
      const origin = originOf(path);
      return origin ? within(origin.template)(origin.path) : name;
    };
    return { name, placement, spec, annotations, whereIs };
  } catch (error) {
    throw error instanceof InvalidTemplate ? locatedError(error.problems, within(error.template)) : error;
  }
}

export function refOf({ kind, name }: AnalysisFile): TemplateRef {
  return { templateName: name, clusterScope: kind === CLUSTER_ANALYSIS_TEMPLATES.kind };
}

/** A template may be given twice, as when files overlap, but not in two versions. */
function titled(files: readonly AnalysisFile[]): ReadonlyMap<string, AnalysisFile> {
  const byTitle = new Map<string, AnalysisFile>();
  for (const file of files) {
    const title = templateTitle(refOf(file));
    const first = byTitle.get(title) ?? file;
    if (!isDeepStrictEqual([first.spec, first.metadata.annotations], [file.spec, file.metadata.annotations])) {
      const place = positionText(first.document.locate(["metadata", "name"]));
      refuseAt(file.document, ["metadata", "name"], `a different ${title} is at ${place}`);
    }
    byTitle.set(title, first);
  }
  return byTitle;
}

function namespaceOf(files: readonly AnalysisFile[]): string | undefined {
  const [first, ...others] = files.filter((file) => !refOf(file).clusterScope && file.metadata.namespace !== undefined);
  const namespace = first?.metadata.namespace;
  const stray = others.find(({ metadata }) => metadata.namespace !== namespace);
  if (stray) {
    const message = `one run cannot merge templates from two namespaces, and "${first?.name ?? ""}" is in "${namespace ?? ""}"`;
    refuseAt(stray.document, ["metadata", "namespace"], message);
  }
  return namespace;
}

function lookupIn(
  files: ReadonlyMap<string, AnalysisFile>,
  placement: Placement,
  session: ClusterLookup,
): TemplateLookup {
  return async (ref) => {
    const file = files.get(templateTitle(ref));
    if (file) {
      const spec = located(file.document, () => parseTemplateSpec(file.spec));
      return { ...ref, spec, annotations: file.metadata.annotations ?? undefined };
    }
    if (placement.cluster === NONE) return undefined;
    return templatesIn(await session.cluster(placement.cluster), placement.namespace)(ref);
  };
}

/** A name is a template's in the files, else an AnalysisTemplate's in the cluster, else a ClusterAnalysisTemplate's. */
async function named(
  names: readonly string[],
  files: readonly AnalysisFile[],
  lookup: TemplateLookup,
  { cluster, namespace }: Placement,
): Promise<TemplateRef[]> {
  const refs: TemplateRef[] = [];
  for (const templateName of names) {
    const file = files.find(({ name }) => name === templateName);
    const found = file
      ? refOf(file)
      : ((await lookup({ templateName })) ?? (await lookup({ templateName, clusterScope: true })));
    if (!found) {
      const where =
        cluster === NONE
          ? "in the files, and there is no cluster to look in"
          : `in namespace "${namespace}" of cluster "${cluster}", nor a ClusterAnalysisTemplate`;
      const hint = suggestion(templateName, files);
      throw new InvalidInput(`--template ${templateName}: there is no AnalysisTemplate of this name ${where}.${hint}`);
    }
    refs.push({ templateName, clusterScope: found.clusterScope });
  }
  return refs;
}
