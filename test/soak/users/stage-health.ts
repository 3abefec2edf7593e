import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { application, stage } from "../../functions/stage-health/objects.ts";
import type { Cluster } from "../cluster.ts";
import { assertPhase } from "../snapshot.ts";
import type { User } from "../soak.ts";

/** A labelled Stage, whose Application of the same name is still rolling out. Gives a way to end that. */
export async function promote(kube: Cluster, name: string) {
  const app = application(name, undefined, { health: { status: "Progressing" } });
  const { status, ...object } = stage(name, { app: name });
  await kube.insist(() => kube.apply([app, object]));
  await kube.insist(() => kube.patchStatus(object, status));
  const become = (health: string) => kube.insist(() => kube.patch(app, { status: { health: { status: health } } }));
  return { object, become };
}

/** A Stage is followed while a pipeline waits for it, and either comes up or never does. */
export const promoter: User = {
  everySeconds: 8,
  async errand({ kube, served }, name, dice) {
    const comesUp = dice.chance(0.6);
    const { object, become } = await promote(kube, name);
    await served.request("prod/shop", "StageHealth", `${name}-wait`, { stage: name, wait: comesUp ? "1h" : "20s" });
    await sleep(dice.between(0, 10_000));
    await become(comesUp ? "Healthy" : "Degraded");

    return async ({ only }) => {
      assertPhase(only("StageHealth", `${name}-wait`), ...(comesUp ? ["Successful"] : ["Failed", "Inconclusive"]));
      const seen = [
        only("StageHealth", name).status.health?.status,
        (await kube.get(object)).metadata.annotations?.["podless.dev/health"],
      ];
      assert.deepEqual(seen, Array(2).fill(comesUp ? "Healthy" : "Unhealthy"));
    };
  },
};
