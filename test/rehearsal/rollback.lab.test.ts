import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { LABELS, triggerOf } from "../functions/rollback/world.ts";
import { crashing, deploymentOf, podStatus } from "../functions/workload-health/objects.ts";
import { lacks } from "../lab/programs.ts";
import { REHEARSAL, startRehearsal, type Rehearsal } from "./rehearsal.ts";

describe.skipIf(lacks(...REHEARSAL))("a labelled Deployment in the synthesized stack", () => {
  let rehearsal: Rehearsal;

  beforeAll(async () => {
    const triggers = [triggerOf([{ name: "rolled-out", health: { workload: "{{args.workload}}" }, timeout: "12h" }])];
    const prod = {
      eks: { name: "prod" },
      namespaces: ["shop"],
      rollback: { dryRun: false },
      verification: { triggers },
    };
    const kubernetes = { namespaces: ["shop"], controllers: ["deployment", "replicaset"] };
    rehearsal = await startRehearsal({ config: { clusters: { prod } } as never, kubernetes });
  });
  afterAll(() => rehearsal.stop());

  /** Plays the kubelet until there is an event of this type. */
  const until = (type: string) =>
    rehearsal.until(async () => {
      for (const pod of await rehearsal.kube.list("v1", "Pod", "shop")) {
        const status =
          pod.spec.containers[0].image === "web:1" ? podStatus({ ready: true, state: { running: {} } }) : crashing(3);
        if (!pod.status.containerStatuses) await rehearsal.kube.patchStatus(pod, status);
      }
      return rehearsal.events(type).length > 0;
    });

  it("goes from its change, by the change feed, to the rollback's event", async () => {
    const { kube } = rehearsal;
    const web = await kube.apply(deploymentOf("web", "web:1", LABELS));
    await rehearsal.until(async () => (await kube.get(web)).status.observedGeneration === 1);
    await rehearsal.tick("verification");
    await until("Verification Successful");

    await rehearsal.installWebhooks("prod");
    await rehearsal.warm("ingest");
    await kube.apply(deploymentOf("web", "web:2", LABELS));
    await until("Verification Failed");

    const rollback = { outcome: "RolledBack", workload: "deployment/web", from: "2", to: "1" };
    expect(rehearsal.events("Rollback RolledBack")).toMatchObject([{ detail: { rollback } }]);
    expect(rehearsal.events("Verification Failed")).toMatchObject([
      { detail: { rollback, reason: expect.stringContaining("crash loop") } },
    ]);
    expect((await kube.get(web)).spec.template.spec.containers[0].image).toBe("web:1");
  });
});
