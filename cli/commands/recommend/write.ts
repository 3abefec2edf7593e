// `recommend --write` and `recommend --propose-mapping`.

import type { PodScalerConfig } from "../../../shared/config/pod-scaler.ts";
import type { NamespaceConstraints, Recommendation } from "../../../shared/right-sizing/records.ts";
import { writeMarkdown } from "../../reports/markdown.ts";
import { note, print, printData } from "../../terminal/output.ts";
import { changesData, changesLines, changesMarkdown, diffLines } from "../../views/sizing-changes.ts";
import { declaredWorkloads } from "./kustomize.ts";
import { mappedWorkloads, proposeMapping } from "./mapping.ts";
import { declarationsOf, planWrite, type WriteSources } from "./plan.ts";
import { Repository, save } from "./repository.ts";

export interface WriteOptions {
  readonly mapping?: string;
  readonly dryRun?: boolean;
  readonly only?: "under" | "over";
  readonly output?: "json" | "yaml" | "csv" | "markdown";
  readonly markdown?: string;
}

type Files = Pick<WriteSources, "repository" | "declared">;

/** This comes before usage is read, so that a mistake in a path or in the mapping is found at once. */
export function readFiles(paths: readonly string[], { mapping }: WriteOptions): Files {
  const repository = new Repository(paths);
  const declared = [...declaredWorkloads(repository), ...(mapping ? mappedWorkloads(mapping, repository) : [])];
  for (const { path, reason, text } of repository.unreadable) {
    if (text === "" || /requests|limits|resources/.test(text)) note(`${path} is left out: ${reason}`);
  }
  return { repository, declared };
}

export async function writeRequests(
  items: readonly Recommendation[],
  known: Files & { settings: PodScalerConfig; facts: ReadonlyMap<string, NamespaceConstraints> },
  { dryRun = false, only, output, markdown }: WriteOptions,
): Promise<void> {
  const plan = planWrite(items, { ...known, only });
  const edits = plan.changed.flatMap((change) => change.edits);
  if (!dryRun) save(edits);

  const { settings } = known;
  if (markdown !== undefined) writeMarkdown(markdown, changesMarkdown(plan, settings));
  if (output === "markdown") print(...changesMarkdown(plan, settings).join("\n\n").split("\n"));
  else if (output === "json" || output === "yaml") await printData({ dryRun, ...changesData(plan, settings) }, output);
  else if (!dryRun) print(...changesLines(plan, settings, false));
  else {
    print(...diffLines(edits));
    note(...changesLines(plan, settings, true));
  }
}

/** Prints a mapping for the workloads that no manifest, kustomization or earlier mapping declares. */
export async function printMapping(items: readonly Recommendation[], { repository, declared }: Files): Promise<void> {
  const undeclared = items.filter((workload) => declarationsOf(workload, declared).length === 0);
  const { containers, unmapped } = proposeMapping(undeclared, repository);
  await printData({ containers }, "yaml");
  note(...unmapped.map((line) => `Not mapped: ${line}.`));
}
