import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { APPLICATION_CRD, STAGE_CRD } from "../functions/stage-health/crds.ts";
import { afterPromotion, application, B, stage, syncedAt } from "../functions/stage-health/objects.ts";
import { lacks } from "../lab/programs.ts";
import { REHEARSAL, type Rehearsal, startRehearsal } from "./rehearsal.ts";

describe.skipIf(lacks(...REHEARSAL))("Stage health in the stack, with Argo CD in another cluster", () => {
  let rehearsal: Rehearsal;
  const { status, ...test } = stage("test");
  const web = application("web");
  const changes = () =>
    rehearsal
      .events()
      .filter(({ detail }) => detail.data?.health)
      .map((event) => event["detail-type"]);

  beforeAll(async () => {
    const stageHealth = { argoCD: { cluster: "hub" } };
    const clusters = {
      prod: { eks: { name: "prod" }, namespaces: ["shop"], stageHealth },
      hub: { eks: { name: "hub" }, namespaces: ["argocd"] },
    };
    const kubernetes = { namespaces: ["shop", "argocd"], crds: [APPLICATION_CRD, STAGE_CRD] };
    rehearsal = await startRehearsal({ config: { clusters }, kubernetes });
    await rehearsal.kube.apply([web, test]);
    await rehearsal.kube.patchStatus(test, status);
  });
  afterAll(() => rehearsal.stop());

  it("a tick adopts a labelled Stage, and the next one writes nothing", async () => {
    await rehearsal.tick("stage-health");
    expect(changes()).toEqual(["StageHealth Healthy"]);
    expect((await rehearsal.kube.get(test)).metadata.annotations["podless.dev/health"]).toBe("Healthy");
    const writes = rehearsal.writes().length;
    await rehearsal.tick("stage-health");
    expect(rehearsal.writes()).toHaveLength(writes);
  });

  it("the change feed brings a change to an Application, which publishes exactly one event", async () => {
    await rehearsal.installWebhooks("hub");
    await rehearsal.warm("ingest");
    await rehearsal.kube.patch(web, { status: { health: { status: "Degraded" } } });
    await rehearsal.skipUntil(() => changes().length > 1);
    await rehearsal.tick("stage-health");
    expect(changes()).toEqual(["StageHealth Healthy", "StageHealth Unhealthy"]);
  });

  it("a pipeline waits for its Freight through the API", async () => {
    const waiting = rehearsal.startCli([
      "health",
      "test",
      "--cluster",
      "prod",
      "-n",
      "shop",
      "--freight",
      "f2",
      "--wait",
    ]);
    await waiting.printed(/holds Freight f1, not f2/);
    await rehearsal.kube.patchStatus(test, afterPromotion({ freight: "f2", revision: B }));
    await rehearsal.kube.patch(web, { status: syncedAt(B) });
    await rehearsal.skipUntil(() => rehearsal.events("StageHealth Successful").length > 0);
    expect((await waiting.exited).code).toBe(0);
  });
});
