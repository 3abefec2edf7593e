import { rm } from "node:fs/promises";
import { join } from "node:path";
import { bundle } from "../../../scripts/build/bundle.ts";
import { start } from "../../lab/child.ts";
import { ROOT } from "../../lab/folders.ts";
import type { Kubernetes } from "../../lab/kubernetes.ts";

interface Resync {
  kind: string;
  /** The cluster's keys. */
  cluster: object;
  /** The resource whose list shows that the resync got to its end. */
  lastListed: string;
}

/** Bundled, so that the memory is the product's and not a compiler's. */
export async function oneResync(
  kube: Kubernetes,
  data: string,
  env: NodeJS.ProcessEnv,
  { kind, cluster, lastListed }: Resync,
) {
  await bundle("bench", { entryPoints: ["test/bench/adoption/one-resync.ts"], external: ["level"] });
  await kube.forgetCalls();
  const { code, stdout, stderr } = await start(
    process.execPath,
    [join(ROOT, "dist/bench/one-resync.js"), data, kind, JSON.stringify(cluster)],
    {
      env,
    },
  ).exited;
  await rm(join(ROOT, "dist/bench"), { recursive: true });
  const calls = await kube.calls({ user: "podless" });
  if (code !== 0 || !calls.some(({ resource }) => resource === lastListed))
    throw new Error(`the resync did not finish: ${stderr}`);
  const figures: Record<"writes" | "seconds" | "megabytes", number> = JSON.parse(stdout);
  return { ...figures, writes: figures.writes + calls.filter(({ verb }) => verb !== "get" && verb !== "list").length };
}
