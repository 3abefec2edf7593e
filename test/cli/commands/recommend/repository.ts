import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { planWrite } from "../../../../cli/commands/recommend/plan.ts";
import { save } from "../../../../cli/commands/recommend/repository.ts";
import { readFiles } from "../../../../cli/commands/recommend/write.ts";
import type { ContainerSizing, Recommendation } from "../../../../shared/right-sizing/records.ts";
import { scratchFolder } from "../../../lab/folders.ts";

export function workload(
  name: string,
  containers: ContainerSizing[],
  more: Partial<Recommendation> = {},
): Recommendation {
  return { key: name, namespace: "shop", kind: "Deployment", name, containers, ...more };
}

/** A folder with these files, and `--write` without Prometheus. */
export function repository(files: Record<string, string | Buffer>) {
  const root = scratchFolder("repository");
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(root, name)), { recursive: true });
    writeFileSync(join(root, name), content);
  }
  function inside<Result>(work: () => Result) {
    const before = process.cwd();
    process.chdir(root);
    try {
      return work();
    } finally {
      process.chdir(before);
    }
  }
  return {
    root,
    inside,
    bytes: (name: string) => readFileSync(join(root, name)),
    text: (name: string) => readFileSync(join(root, name), "utf8"),
    write: (workloads: Recommendation[], paths = ["."]) =>
      inside(() => {
        const mapping = "mapping.yaml" in files ? "mapping.yaml" : undefined;
        const plan = planWrite(workloads, { ...readFiles(paths, { mapping }), settings: {} });
        save(plan.changed.flatMap(({ edits }) => edits));
        return { ...plan, reasons: plan.leftAlone.map(({ reason }) => reason) };
      }),
  };
}
