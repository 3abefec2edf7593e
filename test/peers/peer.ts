import { existsSync, readdirSync } from "node:fs";
import { join, resolve } from "node:path";
import { type Child, start } from "../lab/child.ts";
import { scratchFolder } from "../lab/folders.ts";
import type { Cluster } from "../nodes/cluster.ts";

/** A path in `PODLESS_PEERS`, such as a binary's name or "charts/kargo". */
export const peerPath = (path: string) => resolve(process.env.PODLESS_PEERS ?? "", path);

/** For `describe.skipIf(lacksPeers("helm-controller"))`. It says which binaries are missing. */
export function lacksPeers(...binaries: string[]): boolean {
  const missing = binaries.filter((binary) => !process.env.PODLESS_PEERS || !existsSync(peerPath(binary)));
  if (missing.length > 0)
    process.stderr.write(`A suite is skipped: PODLESS_PEERS names no folder that holds ${missing.join(" and ")}.\n`);
  return missing.length > 0;
}

/** The files of these binaries' CRDs, for `startCluster({ crds })` or `installCrds`. */
export function peerCrds(...binaries: string[]): string[] {
  return binaries.flatMap((binary) => {
    const folder = peerPath(join("crds", binary));
    return readdirSync(folder).map((file) => join(folder, file));
  });
}

/** Starts a binary in `PODLESS_PEERS`, or one at an absolute path, with the administrator's `KUBECONFIG`. */
export function startPeer(
  kube: Pick<Cluster, "kubeconfig">,
  binary: string,
  args: readonly string[],
  env: NodeJS.ProcessEnv = {},
): Child {
  const home = scratchFolder("peer");
  return start(peerPath(binary), args, {
    cwd: home,
    env: { PATH: process.env.PATH, HOME: home, TMPDIR: home, KUBECONFIG: kube.kubeconfig.file, ...env },
  });
}
