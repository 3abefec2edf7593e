import { describe, expect, it } from "vitest";
import { isImage } from "../../../functions/workload-health/rules/images.ts";
import { SECOND } from "../../../shared/base/time.ts";
import {
  DEPLOYMENTS,
  EVENTS,
  HELM_RELEASES,
  KUSTOMIZATIONS,
  PODS,
  SECRETS,
} from "../../../shared/kubernetes/resources.ts";
import { fluxStatus } from "../helm-test/releases.ts";
import { applyDeployment } from "../rollback/played.ts";
import { WEB, world } from "../rollback/world.ts";
import { at, crashing, deploymentOf, exit, podStatus, waiting } from "./objects.ts";

/** Revision 1 serves, and the pod of revision 2 does what the test says. */
async function rollingOut(options = {}) {
  const made = world({ triggers: [], ...options });
  await made.release("good-1", "hang-2");
  const podOf = (image: string) => made.cluster.all(PODS).find(({ spec }) => spec.containers[0].image === image);
  /** Times count from now. */
  const becomes = (seconds: number, status: any, image = "hang-2") =>
    made.sim.after(seconds * SECOND, () => {
      made.cluster.edit(PODS, podOf(image).metadata, { status });
      if (!status.containerStatuses[0].ready) return;
      if (podOf("good-1")) made.cluster.remove(PODS, podOf("good-1").metadata);
      made.cluster.edit(DEPLOYMENTS, WEB, { status: { replicas: 1, availableReplicas: 1 } });
    });
  const judge = async (spec: object = {}) =>
    (await made.request("WorkloadHealth", { workload: "deploy/web", wait: "5m", ...spec }))();
  return { ...made, podOf, becomes, judge };
}

const READY = podStatus({ ready: true });
const OOM = exit(0, 1, 137, "OOMKilled");

describe("a new pod", () => {
  it.each([
    ["CrashLoopBackOff", crashing(3), "is in a crash loop: it has exited 4 times, last with code 1"],
    ["CrashLoopBackOff", crashing(3, exit(0, 1, 0, "Completed")), "last with code 0"],
    ["OOMKilled", podStatus({ restartCount: 1, state: OOM, lastState: OOM }), "keeps running out of memory"],
    ["InvalidImageName", waiting("InvalidImageName"), "cannot have the image hang-2"],
    ["ImagePullBackOff", waiting("ErrImagePull", "not found"), "cannot pull the image hang-2: not found"],
    [
      "CreateContainerConfigError",
      waiting("CreateContainerConfigError", 'secret "db" not found'),
      'secret "db" not found',
    ],
  ])("fails the rollout within a minute with %s", async (reason, status, says) => {
    const { becomes, judge, sim, podOf, cluster } = await rollingOut();
    cluster.onRequest("GET", /\/log\?/, () => ({ body: "the last words\n" }));
    becomes(1, status);
    const startedAt = sim.now();
    const failure = { pod: podOf("hang-2").metadata.name, container: "main" };
    expect(await judge()).toMatchObject({
      phase: "Failed",
      health: { status: "Unhealthy" },
      reason,
      failure,
      message: expect.stringContaining(says),
    });
    expect(sim.now() - startedAt).toBeLessThan(60 * SECOND);
  });

  it.each([
    ["three exits", crashing(2), 200],
    ["one OOM kill", crashing(0, OOM), 200],
    ["a slow pull", waiting("ContainerCreating"), 200],
    ["a pull that fails twice", waiting("ImagePullBackOff"), 30],
    ["a slow start", podStatus(), 280],
    ["its node's restart", crashing(7, exit(0, 1, 255, "Unknown")), 200],
    ["one crash after a long run", crashing(50, exit(-7200, 0)), 200],
  ])("is Healthy once it recovers from %s", async (_trouble, status, seconds) => {
    const { becomes, judge } = await rollingOut();
    becomes(1, status);
    becomes(seconds, READY);
    expect(await judge()).toMatchObject({ phase: "Successful", judged: { revision: "2" } });
  });

  it("is not blamed for an old pod's crash loop", async () => {
    const { becomes, judge } = await rollingOut();
    becomes(1, crashing(9), "good-1");
    becomes(100, READY);
    expect((await judge()).phase).toBe("Successful");
  });

  it("is Failed at the timeout if it runs and is never Ready, and Inconclusive if it never runs", async () => {
    const { becomes, judge } = await rollingOut();
    expect(await judge()).toMatchObject({
      phase: "Inconclusive",
      message: expect.stringContaining("has not started (after waiting 5m)"),
    });
    becomes(1, podStatus());
    expect(await judge()).toMatchObject({ phase: "Failed", reason: "NotReady" });
  });

  it("is not Healthy in the moment between two crashes", async () => {
    const { becomes, judge, sim } = await rollingOut();
    const now = (sim.now() - Date.parse(at(0))) / SECOND;
    becomes(
      0,
      podStatus({ ready: true, restartCount: 2, state: { running: { startedAt: at(now) } }, lastState: exit(0, 8) }),
    );
    becomes(9, crashing(3));
    expect((await judge()).phase).toBe("Failed");
  });

  it("is failed for a missing volume only while no pull has begun", async () => {
    const { judge, cluster, podOf } = await rollingOut();
    const event = (reason: string, message: string) =>
      cluster.put(EVENTS, {
        metadata: { namespace: "shop", name: reason },
        involvedObject: podOf("hang-2").metadata,
        type: "Warning",
        reason,
        message,
      });
    event("FailedMount", 'MountVolume.SetUp failed for volume "tls" : secret "tls" not found');
    expect((await judge()).reason).toBe("FailedMount");
    event("Pulling", "Pulling image");
    expect((await judge()).phase).toBe("Inconclusive");
  });
});

describe("stableFor", () => {
  it("passes only after its time, which does not count against the wait", async () => {
    const { becomes, judge, sim } = await rollingOut();
    becomes(50, READY);
    const startedAt = sim.now();
    expect((await judge({ wait: "1m", stableFor: "3m" })).phase).toBe("Successful");
    expect(sim.now() - startedAt).toBeGreaterThan(230 * SECOND);
  });

  it("does not take an eviction for a crash", async () => {
    const { becomes, judge } = await rollingOut();
    becomes(1, READY);
    becomes(30, {
      ...podStatus({ state: exit(1, 31, 143) }),
      conditions: [{ type: "DisruptionTarget", status: "True" }],
    });
    becomes(40, READY);
    expect((await judge({ stableFor: "1m" })).phase).toBe("Successful");
  });

  it("fails on a crash that has been restarted between two looks, and not on one from before", async () => {
    const { becomes, judge } = await rollingOut();
    becomes(1, podStatus({ ready: true, restartCount: 1, lastState: exit(0, 1) }));
    expect((await judge({ stableFor: "1m" })).phase).toBe("Successful");
    becomes(30, podStatus({ ready: true, restartCount: 2, lastState: exit(1, 31) }));
    expect(await judge({ stableFor: "1m" })).toMatchObject({ phase: "Failed", reason: "CrashedAfterReady" });
  });
});

describe("a rollout", () => {
  it("is superseded by a newer one, even one that is healthy", async () => {
    const { judge, sim, deploy } = await rollingOut();
    sim.after(20 * SECOND, () => deploy("good-3"));
    expect(await judge()).toMatchObject({
      phase: "Inconclusive",
      reason: "Superseded",
      message: expect.stringContaining("revision 3"),
    });
  });

  it("is not judged by the status of the one before it", async () => {
    const { judge, deploy, release } = await rollingOut();
    await release("good-3");
    deploy("crash-4");
    expect((await judge()).phase).toBe("Failed");
  });

  it("is not failed by the progress deadline of the one before it", async () => {
    const { judge, cluster, becomes, podOf } = await rollingOut();
    const stalls = (image: string) => {
      const message = `ReplicaSet "${podOf(image).metadata.name}" has timed out progressing.`;
      cluster.edit(DEPLOYMENTS, WEB, {
        status: { conditions: [{ type: "Progressing", status: "False", reason: "ProgressDeadlineExceeded", message }] },
      });
    };
    stalls("hang-2");
    expect((await judge()).reason).toBe("ProgressDeadlineExceeded");
    stalls("good-1");
    becomes(20, READY);
    expect((await judge()).phase).toBe("Successful");
  });

  it("of an image is waited for, and the trouble of what runs meanwhile is not its own", async () => {
    const { judge, sim, deploy, becomes } = await rollingOut();
    becomes(0, crashing(9));
    sim.after(60 * SECOND, () => deploy("shop/good:3"));
    expect(await judge({ image: "3" })).toMatchObject({ phase: "Successful", judged: { revision: "3" } });
  });

  it("with no pods proves nothing", async () => {
    const { judge, cluster } = await rollingOut();
    cluster.observers.length = 0;
    cluster.edit(DEPLOYMENTS, WEB, {
      spec: { replicas: 0 },
      status: { observedGeneration: 9, replicas: 0, updatedReplicas: 0 },
    });
    expect(await judge({ wait: undefined })).toMatchObject({ phase: "Inconclusive", reason: "NoPods" });
  });

  it("that does not exist is named with the nearest one, and a first release is waited for", async () => {
    const { judge, sim, cluster } = await rollingOut();
    expect((await judge({ workload: "deploy/wbe", image: "1" })).message).toBe(
      'Unknown: Deployment shop/wbe is not found. Did you mean "web"?',
    );
    sim.after(60 * SECOND, () => applyDeployment(cluster, deploymentOf("checkout", "good:1")));
    expect((await judge({ workload: "deploy/checkout", image: "1" })).phase).toBe("Successful");
  });
});

describe("a Helm release, and Flux", () => {
  async function installed() {
    const made = world({ by: "helm", triggers: [] });
    await made.release("good:1");
    return {
      ...made,
      judge: async (workload: string, spec = {}) =>
        (await made.request("WorkloadHealth", { workload, wait: "2m", ...spec }))(),
    };
  }

  it("is not Healthy while a workload runs another image than the revision's", async () => {
    const { judge, cluster } = await installed();
    expect((await judge("release/web", { revision: "1" })).phase).toBe("Successful");
    applyDeployment(cluster, deploymentOf("web", "good:0"));
    expect(await judge("release/web")).toMatchObject({ phase: "Inconclusive", reason: "Drifted" });
  });

  it("reads nothing in another namespace that a tenant's release names", async () => {
    const { judge, helm, cluster } = await installed();
    helm(deploymentOf("web", "good:1"), { more: [deploymentOf("ledger", "good:1", { namespace: "billing" })] });
    expect(await judge("release/web")).toMatchObject({ phase: "Inconclusive", reason: "Unreadable" });
    expect(cluster.calls.filter(({ namespace }) => namespace === "billing")).toEqual([]);
  });

  it("a HelmRelease whose upgrade stored no revision fails, and blames none", async () => {
    const { judge, cluster } = await installed();
    const { history, ...status } = fluxStatus();
    cluster.put(HELM_RELEASES, {
      metadata: WEB,
      spec: {},
      status: { ...status, history: [{ ...history[0], name: "web" }] },
    });
    expect((await judge("hr/web", { revision: "1.0.0" })).phase).toBe("Successful");
    cluster.edit(HELM_RELEASES, WEB, {
      status: { conditions: [{ type: "Ready", status: "False", reason: "UpgradeFailed", message: "bad template" }] },
    });
    const failed = await judge("hr/web");
    expect([failed.phase, failed.judged, cluster.all(SECRETS).length]).toEqual(["Failed", undefined, 1]);
    expect((await judge("hr/web", { revision: "2.0.0" })).phase).toBe("Inconclusive");
  });

  it("a Kustomization that is Ready is still judged by its workloads", async () => {
    const { judge, cluster, deploy } = await installed();
    const status = {
      observedGeneration: 1,
      conditions: [{ type: "Ready", status: "True" }],
      lastAttemptedRevision: `main@sha1:${"9fceb02".padEnd(40, "0")}`,
      inventory: { entries: [{ id: "shop_web_apps_Deployment" }, { id: "shop_web__Service" }] },
    };
    cluster.put(KUSTOMIZATIONS, { metadata: WEB, spec: {}, status });
    expect((await judge("ks/web", { revision: "9fceb02" })).phase).toBe("Successful");
    expect((await judge("ks/web", { revision: "1234567" })).reason).toBe("AwaitingRevision");
    deploy("crash:2");
    expect((await judge("ks/web")).reason).toBe("CrashLoopBackOff");
  });
});

const DIGEST = `sha256:${"a".repeat(64)}`;

it.each([
  ["nginx", "docker.io/library/nginx:latest", "", true],
  ["1.2", "ghcr.io/acme/web:1.2", "", true],
  ["1.2", "ghcr.io/acme/web:1.2.3", "", false],
  ["5000", "localhost:5000/web", "", false],
  ["ghcr.io/acme/web", "ghcr.io/acme/web:1.2", "", false],
  ["ghcr.io/acme/web:1.2", "ghcr.io/other/web:1.2", "", false],
  ["ghcr.io/acme/web:1.2", `ghcr.io/acme/web:1.2@${DIGEST}`, "", true],
  [DIGEST, "web:1.2", `docker.io/library/web@${DIGEST}`, true],
  [`web:1.2@${DIGEST}`, "web:1.2", `docker.io/library/web@sha256:${"b".repeat(64)}`, false],
])("whether %s is the image %s, pulled as %j", (wanted, image, imageID, expected) => {
  expect(isImage(wanted, image, imageID)).toBe(expected);
});
