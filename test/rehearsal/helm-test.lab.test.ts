import { afterAll, afterEach, beforeAll, describe, expect, it } from "vitest";
import { CHART, finishHooks, helm, HELM_RELEASE_CRD, helmRelease } from "../functions/helm-test/lab.ts";
import { fluxStatus, PASSWORD, podHook, storageObject, storedPhases } from "../functions/helm-test/releases.ts";
import { ref } from "../lab/kubernetes.ts";
import { lacks } from "../lab/programs.ts";
import { REHEARSAL, startRehearsal, type Rehearsal } from "./rehearsal.ts";

describe.skipIf(lacks(...REHEARSAL, "helm"))("the helm-test function, with only its generated rights", () => {
  let rehearsal: Rehearsal;
  let kubelet: ReturnType<typeof finishHooks>;

  beforeAll(async () => {
    const helmTest = { crossNamespaceFrom: ["flux-system"] };
    rehearsal = await startRehearsal({
      config: { clusters: { prod: { eks: { name: "prod" }, namespaces: ["shop", "billing"], helmTest } } },
      kubernetes: { namespaces: ["shop", "billing", "flux-system"], crds: [HELM_RELEASE_CRD] },
    });
    kubelet = finishHooks(rehearsal.kube, { "billing/a": "Failed" });
  });
  afterEach(async () => expect(await rehearsal.takeProblems()).toEqual([]));
  afterAll(() => (kubelet.stop(), rehearsal.stop()));

  const ended = (type: string, count = 1) =>
    rehearsal.skipUntil(() => rehearsal.events(`HelmTest ${type}`)[count - 1] ?? false);

  it("tests a plain release in an opted-in namespace once, and again on demand", async () => {
    const { kube } = rehearsal;
    await kube.patch(ref("v1", "Namespace", "shop"), { metadata: { labels: { "podless.dev/enabled": "true" } } });
    await helm(kube, ["install", "demo", CHART, "-n", "shop"]);
    await rehearsal.tick();
    expect((await ended("Successful")).detail).toMatchObject({
      owner: { kind: "Release", name: "demo" },
      revision: "1",
    });
    expect(storedPhases(await kube.get(ref("v1", "Secret", "shop/sh.helm.release.v1.demo.v1")))).toBe("SSSSSS");
    await rehearsal.tick();

    const spec = { release: "demo", filters: [{ name: "demo-legacy" }] };
    const id = await rehearsal.start("prod/shop", {
      apiVersion: "podless.dev/v1alpha1",
      kind: "HelmTest",
      metadata: { name: "demo" },
      spec,
    });
    expect((await ended("Successful", 2)).detail.runId).toBe(id);
  });

  it("tests a HelmRelease whose storage is in Flux's namespace, and reports its failure", async () => {
    const { kube } = rehearsal;
    const hooks = [podHook("a", { policies: ["hook-failed"] })];
    await kube.apply({
      apiVersion: "v1",
      kind: "Secret",
      ...storageObject({ namespace: "billing", storageNamespace: "flux-system", hooks }),
    });
    const spec = { targetNamespace: "billing", releaseName: "demo", install: { remediation: { retries: 1 } } };
    const object = await kube.create(helmRelease("flux-system", spec));
    const { status } = await kube.patchStatus(object, fluxStatus({ namespace: "billing" }));
    await rehearsal.tick();
    await ended("RemediationRequired");
    // Past the last clean-up.
    await rehearsal.skip(2 * 60_000);

    const after = await kube.get(object);
    expect(after.metadata.annotations).toMatchObject({
      "podless.dev/test-result": "Failed",
      "podless.dev/test-revision": "1",
    });
    expect(after.status).toEqual(status);
    const events = await kube.list("v1", "Event", "flux-system");
    expect(events.map(({ reason }) => reason).sort()).toEqual(["RemediationRequired", "TestFailed"]);
    expect(await kube.list("v1", "Pod", "billing")).toEqual([]);
    expect(JSON.stringify([await rehearsal.items(), rehearsal.logs(), rehearsal.events()])).not.toContain(PASSWORD);
  });

  it("has no webhook that is sent release storage", async () => {
    await rehearsal.installWebhooks("prod");
    const configurations = await rehearsal.kube.list(
      "admissionregistration.k8s.io/v1",
      "ValidatingWebhookConfiguration",
    );
    const resources = configurations.flatMap(({ webhooks }) =>
      webhooks.flatMap(({ rules }: any) => rules[0].resources),
    );
    // The last is for the dry run by which `doctor` tries the webhook.
    expect(resources).toEqual(["helmreleases", "helmreleases/status", "events"]);
  });
});
