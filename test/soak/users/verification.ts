import assert from "node:assert/strict";
import { keyOf } from "../../../shared/kinds/run.ts";
import { storageObject } from "../../functions/helm-test/releases.ts";
import { assertPhase } from "../snapshot.ts";
import type { User } from "../soak.ts";
import { countingMetric } from "./analysis.ts";
import { install } from "./helm-test.ts";
import { promote } from "./stage-health.ts";

function analysisOf(name: string, counterUrl: string) {
  const spec = { metrics: [countingMetric(`${counterUrl}/${name}`)] };
  return {
    step: { name: "analysis", analysis: { templates: [{ templateName: name }] } },
    templates: [{ kind: "AnalysisTemplate", metadata: { name }, spec }],
  };
}

/** Waits for a Stage, tests its release, and then analyses it unless the test has failed. */
export const gatekeeper: User = {
  everySeconds: 10,
  async errand({ kube, served, counterUrl }, name, dice) {
    const passes = dice.chance(0.7);
    const checkTest = await install(kube, "billing", name, passes ? "Succeeded" : "Failed");
    const { become } = await promote(kube, name);
    const { step, templates } = analysisOf(name, counterUrl);
    const first = [
      { name: "health", timeout: "1h", health: { stage: name } },
      { name: "test", helmTest: { release: name, namespace: "billing" } },
    ];
    const id = await served.request("prod/-", "Verification", name, {
      namespace: "shop",
      templates,
      steps: [...first, step],
    });
    await become("Healthy");

    return async (snapshot) => {
      assertPhase(snapshot.only("Verification", name), passes ? "Successful" : "Failed");
      const children = snapshot.items.filter(({ run }) => run.parent === id);
      // A Helm test first waits for its release's workloads, in a run of its own.
      const kinds = [...(passes ? ["AnalysisRun"] : []), "HelmTest", "StageHealth", "WorkloadHealth"];
      assert.deepEqual(children.map(({ run }) => keyOf(run.id).kind).sort(), kinds);
      await checkTest(snapshot);
    };
  },
};

const TRIGGER = "on-upgrade";
let revisions = 0;

export function trigger(counterUrl: string) {
  const { step, templates } = analysisOf(TRIGGER, counterUrl);
  return { name: TRIGGER, release: "billing/ledger", spec: { namespace: "billing", templates, steps: [step] } };
}

/** Upgrades the release that the trigger follows, sometimes before the last revision has been verified. */
export const upgrader: User = {
  everySeconds: 12,
  oneAtATime: true,
  async errand({ kube }) {
    const version = ++revisions;
    const stored = storageObject({ name: "ledger", namespace: "billing", version, hooks: [] });
    await kube.insist(() => kube.apply({ apiVersion: "v1", kind: "Secret", ...stored }));

    return ({ runs }) => {
      const [run, second] = runs("Verification", TRIGGER).filter(({ revision }) => revision === String(version));
      assert(!second, `revision ${version} was verified twice`);
      assert(run ?? version < revisions, "the last revision was not verified");
      if (run) assertPhase(run, "Successful", ...(version < revisions ? ["Inconclusive"] : []));
    };
  },
};
