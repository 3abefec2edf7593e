import { Command, Option } from "commander";
import { planPod } from "../../functions/admission/consider.ts";
import type { Recommended } from "../../functions/admission/rules/size.ts";
import { clusterConfig } from "../../shared/config/lookup.ts";
import { InvalidInput } from "../../shared/errors.ts";
import type { Document } from "../../shared/files/documents.ts";
import { suggestion } from "../../shared/parse.ts";
import { policyOf } from "../../shared/scaling/settings.ts";
import { chosenCluster, namedNamespace, readConfiguration, type Configuration } from "../configuration.ts";
import { readDocuments } from "../input/read-documents.ts";
import { outputOption, repeated, withSessionOptions, type OutputOptions } from "../options.ts";
import { withSession } from "../session.ts";
import { note, print, printData } from "../terminal/output.ts";
import { plain } from "../terminal/text.ts";
import { withDefaults } from "./admit/defaults.ts";
import { buildLabelsIn, readRecommended, withDocuments } from "./admit/files.ts";
import { candidateIn, namespaceIn, type PodInFile } from "./admit/pods.ts";
import { admissionLines, admittedPod, type Admitted } from "./admit/show.ts";
import { measured, offline, type SizingSource } from "./admit/world.ts";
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
      new Option("--recommendations <file>", "{container: {requests, limits}}, in place of measured use").conflicts([
        "prometheus",
        "history",
      ]),
    )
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

async function givenRecommendations(file: string | undefined, candidates: readonly PodInFile[]): Promise<Recommended> {
  if (file === undefined) {
    note("No recommendations are known: give --recommendations, --prometheus or --url.");
    return new Map();
  }
  const recommended = await readRecommended(file);
  const names = candidates.flatMap(({ pod }) => pod.containers.map(({ name }) => name));
  for (const stray of [...recommended.keys()].filter((name) => !names.includes(name))) {
    note(plain(`No pod has the container "${stray}" that ${file} names.${suggestion(stray, names)}`));
  }
  return recommended;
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
