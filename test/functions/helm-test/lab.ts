import { get } from "node:https";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { ROOT } from "../../lab/folders.ts";
import type { Kubernetes } from "../../lab/kubernetes.ts";
import { standInCrd, upstream } from "../../lab/upstream.ts";

export const CHART = join(ROOT, "test/fixtures/chart");
const FLUX = "helm.toolkit.fluxcd.io/v2";
export const HELM_RELEASE_CRD = upstream(
  "flux/helmreleases.crd.yaml",
  standInCrd({ apiVersion: FLUX, kind: "HelmRelease", status: true }),
);

export function helmRelease(namespace: string, spec: object = {}) {
  return {
    apiVersion: FLUX,
    kind: "HelmRelease",
    metadata: { name: "demo", namespace, labels: { "podless.dev/enabled": "true" } },
    spec: { interval: "10m", chartRef: { kind: "OCIRepository", name: "demo" }, ...spec },
  };
}

/** The real Helm. Any exit code but 0 is an error. */
export async function helm(kube: Kubernetes, args: string[], env?: NodeJS.ProcessEnv) {
  const { code, stdout, stderr } = await kube.helm(args, { env });
  if (code !== 0) throw new Error(`helm ${args.join(" ")}: ${stderr}`);
  return stdout;
}

/** Ends each new Pod and Job at once, as a very quick kubelet would. `fates` is by `namespace/name`. */
export function finishHooks(kube: Kubernetes, fates: Record<string, "Failed" | "hangs" | undefined> = {}) {
  const headers = { authorization: `Bearer ${kube.kubeconfig.token}`, "user-agent": "lab" };
  const stopped = new AbortController();
  const seen = new Set<string>();

  function finish({ type, object }: any) {
    if (type !== "ADDED" || seen.has(object.metadata.uid)) return;
    seen.add(object.metadata.uid);
    const fate = fates[`${object.metadata.namespace}/${object.metadata.name}`] ?? "Succeeded";
    if (fate !== "hangs") void kube.patchStatus(object, object.kind === "Job" ? jobStatus(fate) : { phase: fate });
  }

  // An API server that has only just started may refuse a watch, or end it.
  function watch(path: string) {
    get(`${kube.url}${path}?watch=1`, { ca: kube.ca, headers, signal: stopped.signal }, (response) => {
      createInterface(response)
        .on("error", () => undefined)
        .on("line", (line) => {
          if (response.statusCode === 200) finish(JSON.parse(line));
        });
    })
      .on("error", () => undefined)
      .on("close", () => stopped.signal.aborted || setTimeout(watch, 50, path));
  }

  for (const path of ["/api/v1/pods", "/apis/batch/v1/jobs"]) watch(path);
  return { stop: () => stopped.abort() };
}

export function jobStatus(fate: string) {
  const now = new Date().toISOString().replace(/\.\d+/, "");
  const conditions = (reason: string, ...types: string[]) => types.map((type) => ({ type, status: "True", reason }));
  return fate === "Failed"
    ? { startTime: now, failed: 1, conditions: conditions("BackoffLimitExceeded", "FailureTarget", "Failed") }
    : {
        startTime: now,
        completionTime: now,
        succeeded: 1,
        conditions: conditions("CompletionsReached", "SuccessCriteriaMet", "Complete"),
      };
}
