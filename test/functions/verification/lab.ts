// A release on a real API server that can be made to fail at each kind of step.
import { startHttpServer } from "../../lab/http-server.ts";
import { ref, type Kubernetes, type KubernetesOptions } from "../../lab/kubernetes.ts";
import { CLUSTER as CHAOS_CLUSTER, createGroup, LEASE } from "../chaos/lab.ts";
import { guardTemplate } from "../chaos/objects.ts";
import { jobStatus } from "../helm-test/lab.ts";
import { storageObject } from "../helm-test/releases.ts";
import { APPLICATION_CRD } from "../stage-health/crds.ts";
import { A, application } from "../stage-health/objects.ts";
import { ERRORS, jobHook, SMOKE, SURVIVES, SYNCED, verification } from "./objects.ts";

export const CLUSTER: KubernetesOptions = {
  ...CHAOS_CLUSTER,
  namespaces: [...CHAOS_CLUSTER.namespaces!, "argocd"],
  crds: [...CHAOS_CLUSTER.crds!, APPLICATION_CRD],
};

/** The step at which the release is to fail, the message that must follow, and the phase of each step. */
export const TURNS = [
  ["synced", /step "synced" failed: .*Degraded/, "Failed Skipped Skipped Skipped"],
  ["smoke", /step "smoke" failed: .*BackoffLimitExceeded/, "Successful Failed Skipped Skipped"],
  ["errors", /step "errors" failed: Metric "errors" assessed Failed/, "Successful Successful Failed Skipped"],
  ["survives", /step "survives" failed: .*guard/, "Successful Successful Successful Failed"],
  ["no step", /4 steps passed/, "Successful Successful Successful Successful"],
] as const;

export type Shop = Awaited<ReturnType<typeof startShop>>;

export async function startShop() {
  let flaw = "";
  let isDrained = false;
  const service = await startHttpServer(({ target }) => ({
    json: { errors: Number(target === "/guard" ? flaw === "survives" && isDrained : flaw === "errors") },
  }));
  const groups = ["fragile", "sturdy"].map((karpenter) => ({ karpenter, period: "1000000h" }));

  /** Gives the Verification, and a function that does once whatever the cluster's controllers would do next. */
  async function release(kube: Kubernetes, failingStep: string) {
    [flaw, isDrained] = [failingStep, false];
    const health = { status: flaw === "synced" ? "Degraded" : "Healthy" };
    await kube.apply([
      application("checkout", A, { health }),
      guardTemplate("error-rate", service.url),
      guardTemplate("guard", `${service.url}/guard`),
    ]);
    const storage = { apiVersion: "v1", kind: "Secret", ...storageObject({ name: "checkout", hooks: [jobHook()] }) };
    if (!(await kube.get(storage))) await kube.create(storage);
    // And with it the pause and the cool-down.
    await kube.delete(LEASE);
    const name = flaw === "survives" ? "fragile" : "sturdy";
    const group = ["survives", "no step"].includes(flaw) ? await createGroup(kube, "karpenter", name) : undefined;
    let victim: string | undefined;

    async function play() {
      for (const job of await kube.list("batch/v1", "Job", "shop"))
        if (!job.status.conditions) await kube.patchStatus(job, jobStatus(flaw === "smoke" ? "Failed" : "Succeeded"));
      const pod = await group?.evictedPod();
      if (pod) [isDrained, victim] = [true, await group!.movePod(pod)];
      if (victim && (await kube.get(ref("v1", "Node", victim))) && (await group!.isRemoved(victim)))
        await group!.replaceNode(victim);
    }

    const steps = [
      { ...SYNCED, timeout: flaw === "synced" ? "2s" : "10m" },
      SMOKE,
      ERRORS,
      { ...SURVIVES, chaos: { group: name } },
    ];
    return { manifest: verification({ args: [{ name: "revision", value: A }], steps }), play };
  }

  return {
    /** For the cluster's configuration. */
    settings: {
      namespaces: ["shop"],
      egress: [service.url],
      analysis: {},
      stageHealth: {},
      helmTest: {},
      chaos: { dryRun: false, groups, guard: ["shop/guard"] },
    },
    release,
    stop: () => service.stop(),
  };
}

export const stepPhases = ({ steps }: any) => steps.map(({ phase }: any) => phase).join(" ");
