import { expect, it } from "vitest";
import { MINUTE, SECOND } from "../../../shared/base/time.ts";
import { SECRETS } from "../../../shared/kubernetes/resources.ts";
import { forSeeds } from "../../simulation/simulation.ts";
import { imageOf } from "./played.ts";
import { world } from "./world.ts";

it.each(["kubectl", "helm", "argo"] as const)(
  "whatever goes wrong under %s, no rollback happens twice, lands on a newer revision, or follows a verdict other than Failed",
  async (by) => {
    const outcomes = new Map<string, number>();
    await forSeeds(334, async (seed) => {
      const made = world({ seed, by, ticks: true });
      const { sim, sims, cluster, verifications } = made;
      if (seed % 5 === 0) made.addInstallation();
      const broken: string[] = [];
      let isUser = false as boolean;
      /** Whether the live template is one that podless wrote. */
      let isRestored = false as boolean;
      const deploy = (image: string) => {
        isUser = true;
        made.deploy(image);
        isUser = false;
      };
      cluster.observers.push(({ resource, before, after }) => {
        if (resource.kind !== "Deployment" || imageOf(before) === imageOf(after)) return;
        const failed = verifications().filter(
          ({ status }) => status.rollbackRun && (status.ending ?? status).phase === "Failed",
        );
        if (!isUser && isRestored) broken.push(`${imageOf(before)} was restored, and then rolled back`);
        if (!isUser && !failed.some(({ spec }) => spec.trigger.args.image === imageOf(before)))
          broken.push(`${imageOf(before)} was rolled back, and had not failed`);
        if (!isUser && !imageOf(before).startsWith("crash")) broken.push(`${imageOf(before)} is not bad`);
        isRestored = !isUser;
      });

      deploy("good-0");
      await sim.runFor(10 * SECOND);
      for (const each of sims) each.faultRate = 0.02;
      deploy("crash-1");
      // Its verdict comes after about 45 seconds, so the next release often falls into the rollback.
      for (const serial of [2, 3].slice(0, Math.floor(sim.random() * 3))) {
        await sim.runFor((35 + sim.random() * 30) * SECOND);
        deploy(
          ["crash-1", `crash-${serial}`, `good-${serial}`, `good-${serial}`, `hang-${serial}`][
            Math.floor(sim.random() * 5)
          ]!,
        );
      }
      if (seed % 7 === 0)
        sim.after(sim.random() * MINUTE, () => Promise.all(sim.runs("Verification").map(({ id }) => sim.stop(id))));
      await sim.runFor(MINUTE);
      await sim.runUntil(() => sims.every(({ settled }) => settled));

      expect(broken).toEqual([]);
      expect(cluster.all(SECRETS).filter(({ metadata }) => metadata.labels.status === "deployed")).toHaveLength(
        by === "helm" ? 1 : 0,
      );
      expect(cluster.all(SECRETS, { labelSelector: "status=pending-rollback" })).toEqual([]);
      for (const { status, spec } of verifications()) {
        if (status.phase === "Successful") expect(spec.trigger.args.image).toMatch(/^good/);
        if (status.rollback) expect(status.phase).toBe("Failed");
        const outcome = status.rollback?.outcome ?? status.phase;
        outcomes.set(outcome, (outcomes.get(outcome) ?? 0) + 1);
      }
      for (const each of sims) each.checkInvariants();
    });
    if (process.env.SEED) return;
    for (const outcome of ["RolledBack", "Refused", "Inconclusive"]) expect(outcomes.get(outcome)).toBeGreaterThan(3);
  },
);
