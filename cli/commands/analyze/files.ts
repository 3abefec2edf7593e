import * as z from "zod";
import { ANALYSIS_RUNS, ANALYSIS_TEMPLATES, CLUSTER_ANALYSIS_TEMPLATES } from "../../../shared/kubernetes/resources.ts";
import type { FileSecret } from "../../../shared/engine/reconciler.ts";
import { InvalidInput } from "../../../shared/base/errors.ts";
import type { Document } from "../../../shared/manifests/documents.ts";
import { located, refuseAt } from "../../../shared/manifests/located.ts";
import type { Wanted } from "../../../shared/manifests/named-files.ts";
import { isObject } from "../../../shared/base/json.ts";
import { manifestSchema } from "../../../shared/kinds/manifest.ts";
import { parse, suggestion } from "../../../shared/base/validation.ts";

const KINDS = [ANALYSIS_RUNS, ANALYSIS_TEMPLATES, CLUSTER_ANALYSIS_TEMPLATES].map(({ kind }) => kind);

const analysisManifest = manifestSchema.extend({ apiVersion: z.literal(ANALYSIS_RUNS.apiVersion) });

const base64 = z
  .string()
  .transform((text) => text.replace(/\s/g, ""))
  .pipe(z.base64('is not base64. For plain text, use "stringData"'))
  .transform((text) => Buffer.from(text, "base64").toString());

const secretManifest = z.object({
  metadata: z.object({ name: z.string(), namespace: z.string().optional() }),
  data: z.record(z.string(), base64).nullish(),
  stringData: z.record(z.string(), z.string()).nullish(),
});

/** An AnalysisRun or a template in a user's file. Its spec has not been checked yet. */
export interface AnalysisFile extends z.output<typeof analysisManifest> {
  readonly name: string;
  readonly document: Document;
}

export interface Files {
  readonly runs: readonly AnalysisFile[];
  readonly templates: readonly AnalysisFile[];
  readonly secrets: readonly FileSecret[];
}

/** A mistyped kind counts as used, so that `sortDocuments` gets to say what is wrong with it. */
export const ANALYSES: Wanted = {
  what: "AnalysisTemplate, ClusterAnalysisTemplate or AnalysisRun",
  uses: ({ kind, value }) => (kind === undefined ? hasMetrics(value) : suggestion(kind, KINDS) !== ""),
};

export const ANALYSES_AND_SECRETS: Wanted = {
  what: "AnalysisTemplate, ClusterAnalysisTemplate, AnalysisRun or Secret",
  uses: (document) => document.kind === "Secret" || ANALYSES.uses(document),
};

/** Picks out what `analyze` can use. Other kinds are passed over, but not one that was meant to be an analysis. */
export function sortDocuments(documents: readonly Document[]): Files {
  const analyses = documents.filter(isAnalysis).map((document): AnalysisFile => {
    const manifest = located(document, () => parse(analysisManifest, document.value));
    const { name, generateName = "" } = manifest.metadata;
    return { ...manifest, name: name ?? generateName.replace(/[.-]+$/, ""), document };
  });
  return {
    runs: analyses.filter(({ kind }) => kind === ANALYSIS_RUNS.kind),
    templates: analyses.filter(({ kind }) => kind !== ANALYSIS_RUNS.kind),
    secrets: documents.filter(({ kind, apiVersion = "v1" }) => kind === "Secret" && apiVersion === "v1").map(secretOf),
  };
}

export function noAnalysisIn(paths: readonly string[]): InvalidInput {
  return new InvalidInput(`there is no ${ANALYSES.what} in ${paths.join(", ")}`);
}

/** Passing over a mistyped kind would leave its metrics out, and let the others pass the release. */
function isAnalysis(document: Document): boolean {
  const { kind, value } = document;
  if (kind === undefined)
    return hasMetrics(value) && refuseAt(document, ["kind"], `is required: one of ${KINDS.join(", ")}`);
  if (KINDS.includes(kind)) return true;
  const hint = suggestion(kind, KINDS);
  return hint !== "" && refuseAt(document, ["kind"], `unknown kind ${JSON.stringify(kind)}.${hint}`);
}

function hasMetrics(value: unknown): boolean {
  return isObject(value) && isObject(value.spec) && "metrics" in value.spec;
}

function secretOf(document: Document): FileSecret {
  const { metadata, data, stringData } = located(document, () => parse(secretManifest, document.value));
  return { ...metadata, data: { ...data, ...stringData } };
}
