import { Command, Option } from "commander";
import { BUILDS, planPod, recommendedBy, type PodLookups } from "../../functions/admission/index.ts";
import { fetchConstraints } from "../../functions/recommender/index.ts";
import { InvalidInput } from "../../shared/base/errors.ts";
import { suggestion } from "../../shared/base/validation.ts";
import { clusterConfig } from "../../shared/config/lookup.ts";
import type { PodScalerConfig } from "../../shared/config/pod-scaler.ts";
import type { Document } from "../../shared/manifests/documents.ts";
import type { Labels } from "../../shared/right-sizing/workload.ts";
import { NO_CONSTRAINTS } from "../../shared/right-sizing/constraints.ts";
import type { NamespaceConstraints, RecommendationList } from "../../shared/right-sizing/records.ts";
import { policyOf } from "../../shared/right-sizing/settings.ts";
import { chosenCluster, namedNamespace, readConfiguration, type Configuration } from "../configuration.ts";
import { outputOption, repeated, withSessionOptions, type OutputOptions } from "../options.ts";
import { readDocuments } from "../read-documents.ts";
import { withServedClusters, withSession, type Session } from "../session.ts";
import { note, print, printData } from "../terminal/output.ts";
import { plain } from "../terminal/text.ts";
import { admissionLines, admittedPod, type Admitted } from "../views/admission.ts";
import {
  buildLabelsIn,
  candidateIn,
  namespaceIn,
  PODS_AND_CONSTRAINTS,
  readRecommended,
  withDefaults,
  withDocuments,
  type GivenRecommendations,
  type PodInFile,
} from "./admit/files.ts";
import { digestUse, scalerOptions, withFlags, type ScalerOptions } from "./recommend/recommendations.ts";

interface AdmitOptions extends ScalerOptions, OutputOptions {
  readonly filename: readonly string[];
  readonly recommendations?: string;
  readonly mutateLimits?: boolean;
}

export function admitCommand(): Command {
  const command = withSessionOptions(new Command("admit"))
    .description("Show a pod as it would be admitted, and why")
    .requiredOption("-f, --filename <file>", "a Pod, or a workload with a pod template; - is standard input", repeated)
    .addOption(
      new Option(
        "--recommendations <file>",
        "what recommend -o yaml printed, or {container: {requests, limits}}",
      ).conflicts(["prometheus", "history"]),
    )
    .option("--mutate-limits", "drop CPU limits, and double a memory limit that caused an OOM kill");
  for (const option of scalerOptions()) command.addOption(option);
  return command.addOption(outputOption()).action(admit);
}

async function admit(given: AdmitOptions): Promise<void> {
  const documents = await readDocuments(given.filename, PODS_AND_CONSTRAINTS);
  // A file of recommendations is all that is asked about, even where PODLESS_URL is set.
  const options = given.recommendations === undefined ? given : { ...given, url: undefined };
  const configuration = await withServedClusters(await readConfiguration(options), options);
  const fallback = options.namespace ?? configuration.contextNamespace ?? "default";
  const candidates = documents.flatMap(
    (document) => candidateIn(document, namespaceIn(document) ?? fallback, documents) ?? [],
  );
  if (candidates.length === 0) {
    throw new InvalidInput(`there is no Pod, and no workload with a pod template, in ${options.filename.join(", ")}`);
  }

  const namespaces = [...new Set(candidates.map(({ pod }) => pod.namespace))];
  for (const stated of namespaces) namedNamespace(options, stated);
  const adjusted = withFlags(configuration, options, namespaces);
  const cluster = chosenCluster(adjusted, options);
  const settings = clusterConfig(adjusted.config, cluster)?.podScaler ?? {};
  if (options.recommendations !== undefined || (!options.url && !settings.prometheus)) {
    const recommended = await givenRecommendations(options.recommendations, candidates);
    return show(candidates, documents, offline(settings, recommended), options);
  }
  const hasCluster = Object.keys(configuration.config.clusters).length > 0;
  await withSession(options, { adjust: (): Configuration => adjusted }, async (session) => {
    if (!session.url && !(await digestUse(session, cluster))) return;
    await show(candidates, documents, await measured(session, cluster, hasCluster), options);
  });
}

async function givenRecommendations(
  file: string | undefined,
  candidates: readonly PodInFile[],
): Promise<GivenRecommendations["of"]> {
  if (file === undefined) {
    note("No recommendations are known: give --recommendations, --prometheus or --url.");
    return () => new Map();
  }
  const recommended = await readRecommended(file);
  const names = candidates.flatMap(({ pod }) => pod.containers.map(({ name }) => name));
  for (const stray of recommended.containers.filter((name) => !names.includes(name))) {
    note(plain(`No pod has the container "${stray}" that ${file} names.${suggestion(stray, names)}`));
  }
  return recommended.of;
}

async function show(
  candidates: readonly PodInFile[],
  documents: readonly Document[],
  source: SizingSource,
  { profile, mutateLimits, output }: AdmitOptions,
): Promise<void> {
  const policy = policyOf({ ...source.settings, ...(profile && { profile }), ...(mutateLimits && { mutateLimits }) });
  const admitted: Admitted[] = [];
  for (const stated of candidates) {
    const { namespace } = stated.pod;
    const facts = withDocuments(await source.facts(namespace), documents, namespace);
    const candidate = withDefaults(stated, facts.limits);
    const outcome = await planPod(candidate.pod, policy, {
      recommended: source.recommended,
      constraints: () => Promise.resolve({ facts, priorityClass: policy.priorityClass?.name }),
      buildLabels: async (name) => buildLabelsIn(documents, name) ?? (await source.buildLabels(namespace, name)),
    });
    admitted.push({ ...candidate, outcome });
  }

  const lines = admitted.flatMap((one, index) => [...(index > 0 ? [""] : []), ...admissionLines(one)]);
  if (!output) {
    print(...lines);
    return;
  }
  note(...lines);
  const pods = admitted.map(admittedPod);
  await printData(pods.length === 1 ? pods[0] : { apiVersion: "v1", kind: "List", items: pods }, output);
}

/** Where `admit` gets what is not in the user's files: settings, recommendations and constraints. */
interface SizingSource {
  readonly settings: PodScalerConfig;
  readonly recommended: PodLookups["recommended"];
  facts(namespace: string): Promise<NamespaceConstraints>;
  buildLabels(namespace: string, name: string): Promise<Labels | undefined>;
}

function offline(settings: PodScalerConfig, recommended: GivenRecommendations["of"]): SizingSource {
  return {
    settings,
    recommended: (workload) => Promise.resolve(recommended(workload)),
    facts: () => Promise.resolve(NO_CONSTRAINTS),
    buildLabels: () => Promise.resolve(undefined),
  };
}

async function measured(session: Session, cluster: string, hasCluster: boolean): Promise<SizingSource> {
  // No workload has this key, so the answer is only what comes with every page.
  const about = async (namespace?: string): Promise<RecommendationList["metadata"]> =>
    (await session.api.recommendations(cluster, { namespace, workload: "-" })).metadata;
  return {
    settings: (await about()).settings,
    async recommended(workload) {
      if (!workload) return new Map();
      return recommendedBy((await session.api.recommendations(cluster, { workload: workload.key })).items[0]);
    },
    async facts(namespace) {
      if (session.url) {
        const { facts } = await about(namespace);
        if (!facts) note(`The namespace ${namespace} has not opted in, so the webhook leaves its pods alone.`);
        return facts ?? NO_CONSTRAINTS;
      }
      return (
        (hasCluster
          ? (await fetchConstraints(await session.cluster(cluster), [namespace])).get(namespace)
          : undefined) ?? NO_CONSTRAINTS
      );
    },
    async buildLabels(namespace, name) {
      if (!hasCluster) return undefined;
      const build = await (await session.cluster(cluster)).get(BUILDS, { namespace, name });
      return build && { ...build.metadata.labels };
    },
  };
}
