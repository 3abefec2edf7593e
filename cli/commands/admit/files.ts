import * as z from "zod";
import { BUILDS } from "../../../functions/admission/definition.ts";
import type { Recommended } from "../../../functions/admission/rules/size.ts";
import { InvalidInput } from "../../../shared/errors.ts";
import type { Document } from "../../../shared/files/documents.ts";
import { located } from "../../../shared/files/located.ts";
import { parse } from "../../../shared/parse.ts";
import { quantityAmount } from "../../../shared/scaling/amounts.ts";
import { withObject } from "../../../shared/scaling/facts.ts";
import type { NamespaceConstraints } from "../../../shared/scaling/records.ts";
import type { Labels } from "../../../shared/workload/ci.ts";
import { readDocuments } from "../../input/read-documents.ts";
import { namespaceIn } from "./pods.ts";

const amount = quantityAmount.optional();
const amounts = z
  .strictObject({ cpu: amount, memory: amount })
  .nullish()
  .transform((given) => given ?? {});
const recommendations = z.record(z.string(), z.strictObject({ requests: amounts, limits: amounts }));
const build = z.object({
  metadata: z.object({ name: z.string(), labels: z.record(z.string(), z.string()).default({}) }),
});

/** Reads `{container: {requests, limits}}`. */
export async function readRecommended(file: string): Promise<Recommended> {
  const [document, ...others] = await readDocuments([file]);
  if (!document || others.length > 0) {
    throw new InvalidInput(`${file} must hold one mapping, such as {app: {requests: {cpu: 500m}}}`);
  }
  return new Map(Object.entries(located(document, () => parse(recommendations, document.value))));
}

/** LimitRanges, quotas and autoscalers that come with a pod count as if they had been applied. */
export function withDocuments(
  facts: NamespaceConstraints,
  documents: readonly Document[],
  namespace: string,
): NamespaceConstraints {
  return documents
    .filter((document) => (namespaceIn(document) ?? namespace) === namespace)
    .reduce((known, document) => located(document, () => withObject(known, document.kind, document.value)), facts);
}

export function buildLabelsIn(documents: readonly Document[], name: string): Labels | undefined {
  return documents
    .filter(({ kind }) => kind === BUILDS.kind)
    .map((document) => located(document, () => parse(build, document.value)).metadata)
    .find((metadata) => metadata.name === name)?.labels;
}
