import { Command } from "commander";
import { consider, type Sources } from "../../functions/admission/consider.ts";
import { BUILDS } from "../../functions/admission/definition.ts";
import { recommendedBy } from "../../functions/admission/knowledge.ts";
import type { Recommended } from "../../functions/admission/rules/size.ts";
import { readFacts } from "../../functions/recommender/facts.ts";
import { clusterConfig } from "../../shared/config/lookup.ts";
import type { PodScalerConfig } from "../../shared/config/pod-scaler.ts";
import { InvalidInput } from "../../shared/errors.ts";
import type { Document } from "../../shared/files/documents.ts";
import { NO_FACTS } from "../../shared/scaling/facts.ts";
import type { NamespaceFacts } from "../../shared/scaling/records.ts";
import { policyOf } from "../../shared/scaling/settings.ts";
import type { Labels } from "../../shared/workload/ci.ts";
import { chosenCluster, readConfiguration, type Configuration } from "../configuration.ts";
import { readDocuments } from "../input/read-documents.ts";
import { outputOption, repeated, withSessionOptions, type OutputOptions } from "../options.ts";
import { withSession, type Session } from "../session.ts";
import { note, print, printData } from "../terminal/output.ts";
import { buildLabelsIn, readRecommended, withDocuments } from "./admit/files.ts";
import { candidateIn, namespaceIn, type Candidate } from "./admit/pods.ts";
import { admissionLines, admittedPod, type Admitted } from "./admit/show.ts";
import {
  digestUse,
  readRecommendations,
  scalerOptions,
  withFlags,
  type ScalerOptions,
} from "./recommend/recommendations.ts";

interface AdmitOptions extends ScalerOptions, OutputOptions {
  readonly filename: readonly string[];
  readonly recommendations?: string;
  readonly mutateLimits?: boolean;
}

/** What is known beyond the user's files. */
interface World {
  readonly settings: PodScalerConfig;
  readonly recommended: Sources["recommended"];
  facts(namespace: string): Promise<NamespaceFacts>;
  buildLabels(namespace: string, name: string): Promise<Labels | undefined>;
}

export function admitCommand(): Command {
  const command = withSessionOptions(new Command("admit"))
    .description("Show a pod as it would be admitted, and why")
    .requiredOption("-f, --filename <file>", "a Pod, or a workload with a pod template; - is standard input", repeated)
    .option("--recommendations <file>", "{container: {requests, limits}}, in place of measured use")
    .option("--mutate-limits", "drop CPU limits, and raise memory limits to twice the request");
  for (const option of scalerOptions()) command.addOption(option);
  return command.addOption(outputOption()).action(admit);
}

async function admit(given: AdmitOptions): Promise<void> {
  const documents = await readDocuments(given.filename);
  // A file of recommendations is all that is asked about, even where PODLESS_URL is set.
  const options = given.recommendations === undefined ? given : { ...given, url: undefined };
  const configuration = await readConfiguration(options);
  const fallback = options.namespace ?? configuration.contextNamespace ?? "default";
  const candidates = documents.flatMap((document) => candidateIn(document, namespaceIn(document) ?? fallback) ?? []);
  if (candidates.length === 0) {
    throw new InvalidInput(`there is no Pod, and no workload with a pod template, in ${options.filename.join(", ")}`);
  }

  const namespaces = [...new Set(candidates.map(({ pod }) => pod.namespace))];
  const adjusted = withFlags(configuration, options, namespaces);
  const cluster = chosenCluster(adjusted, options);
  const settings = clusterConfig(adjusted.config, cluster)?.podScaler ?? {};
  if (options.recommendations !== undefined || (!options.url && !settings.prometheus)) {
    const recommended = await givenRecommendations(options.recommendations);
    return show(candidates, documents, offline(settings, recommended), options);
  }
  const hasCluster = Object.keys(configuration.config.clusters).length > 0;
  await withSession(options, { adjust: (): Configuration => adjusted }, async (session) => {
    if (!session.url && !(await digestUse(session, cluster))) return;
    await show(candidates, documents, await measured(session, cluster, hasCluster), options);
  });
}

async function givenRecommendations(file: string | undefined): Promise<Recommended> {
  if (file !== undefined) return readRecommended(file);
  note("No recommendations are known: give --recommendations, --prometheus or --url.");
  return new Map();
}

function offline(settings: PodScalerConfig, recommended: Recommended): World {
  return {
    settings,
    recommended: () => Promise.resolve(recommended),
    facts: () => Promise.resolve(NO_FACTS),
    buildLabels: () => Promise.resolve(undefined),
  };
}

async function measured(session: Session, cluster: string, hasCluster: boolean): Promise<World> {
  // No workload has this key, so the answer is only what comes with every page.
  const about = async (namespace?: string) =>
    (await readRecommendations(session, cluster, { namespace, workload: "-" })).metadata;
  return {
    settings: (await about()).settings,
    async recommended(workload) {
      if (!workload) return new Map();
      return recommendedBy((await readRecommendations(session, cluster, { workload: workload.key })).items[0]);
    },
    async facts(namespace) {
      if (session.url) {
        const { facts } = await about(namespace);
        if (!facts) note(`The namespace ${namespace} has not opted in, so the webhook leaves its pods alone.`);
        return facts ?? NO_FACTS;
      }
      return (
        (hasCluster ? (await readFacts(await session.cluster(cluster), [namespace])).get(namespace) : undefined) ??
        NO_FACTS
      );
    },
    async buildLabels(namespace, name) {
      if (!hasCluster) return undefined;
      const build = await (await session.cluster(cluster)).get(BUILDS, { namespace, name });
      return build && { ...build.metadata.labels };
    },
  };
}

async function show(
  candidates: readonly Candidate[],
  documents: readonly Document[],
  world: World,
  { profile, mutateLimits, output }: AdmitOptions,
): Promise<void> {
  const policy = policyOf({ ...world.settings, ...(profile && { profile }), ...(mutateLimits && { mutateLimits }) });
  const admitted: Admitted[] = [];
  for (const candidate of candidates) {
    const { namespace } = candidate.pod;
    const outcome = await consider(candidate.pod, policy, {
      recommended: world.recommended,
      surroundings: async () => ({
        facts: withDocuments(await world.facts(namespace), documents, namespace),
        priorityClass: policy.priorityClass?.name,
      }),
      buildLabels: async (name) => buildLabelsIn(documents, name) ?? (await world.buildLabels(namespace, name)),
    });
    admitted.push({ ...candidate, outcome });
  }

  const lines = admitted.flatMap((one, index) => [...(index > 0 ? [""] : []), ...admissionLines(one)]);
  if (!output) return print(...lines);
  note(...lines);
  const pods = admitted.map(admittedPod);
  await printData(pods.length === 1 ? pods[0] : { apiVersion: "v1", kind: "List", items: pods }, output);
}
