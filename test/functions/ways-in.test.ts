import { describe, expect, it } from "vitest";
import { requestedRun } from "../../functions/api/run-endpoints.ts";
import { InvalidInput } from "../../shared/base/errors.ts";
import { MINUTE, SECOND } from "../../shared/base/time.ts";
import { analysisRunKind } from "../../shared/kinds/analysis-run/kind.ts";
import { expandTemplates, mergeTemplates, templatesIn } from "../../shared/kinds/analysis-run/templates.ts";
import { ANALYSIS_TEMPLATES } from "../../shared/kubernetes/resources.ts";
import { seeded } from "../simulation/clock.ts";
import { prometheus, vector, world } from "./analysis/world.ts";

const ANNOTATIONS = [
  {},
  { "podless.dev/no-data": "fail" },
  { "podless.dev/no-data": "pass" },
  { "podless.dev/no-data": "inconclusive" },
  { "podless.dev/no-data": "fial" },
  { "podless.dev/noData": "fail" },
  { "podless.dev/no-dta": "fail" },
  { "podless.io/no-data": "fail" },
  { "podless.dev/queryCluster": "prod" },
  { "podless.dev/timeOut": "1m" },
];
const ANSWERS = [vector("1"), vector("1"), vector("1"), vector("0.5"), vector("NaN"), vector(), new Error("refused")];

function request({ sim }: any, spec: any, annotations: any) {
  const { apiVersion, name: kind } = analysisRunKind;
  const manifest = { apiVersion, kind, metadata: { name: "canary", annotations }, spec };
  const placement = { cluster: "prod", namespace: "shop" };
  return requestedRun(sim.runtime, { kind: analysisRunKind, placement, manifest, caller: "the test" });
}

/** A file goes through the API. A Verification's step and a drill's guard go through a template. */
const WAYS_IN = {
  api: (made: any, spec: any, annotations: any) => made.sim.start(request(made, spec, annotations)),
  object: (made: any, spec: any, annotations: any) => made.apply("canary", spec, { annotations }),
  async template({ sim, cluster, id }: any, spec: any, annotations: any) {
    cluster.put(ANALYSIS_TEMPLATES, { metadata: { namespace: "shop", name: "canary", annotations }, spec });
    const merged = mergeTemplates(
      await expandTemplates([{ templateName: "canary" }], templatesIn(cluster, "shop")),
      [],
    );
    await sim.start({ id, spec: merged.spec, annotations: merged.annotations });
  },
};

/** A refusal and an Error are the same verdict, told to someone who is waiting and to someone who is not. */
async function verdictBy(way: any, spec: any, annotations: any, answers: any) {
  // The answers go by the clock, since a step that runs twice asks twice.
  const answer = () => answers[Math.floor(made.sim.now() / (10 * SECOND)) % answers.length];
  const made: any = world({ feed: true, answer });
  try {
    await way(made, spec, annotations);
  } catch (error) {
    if (error instanceof InvalidInput) return { phase: "Error", count: undefined };
    throw error;
  }
  await made.sim.runFor(10 * MINUTE);
  const { phase, metricResults } = made.sim.runs("AnalysisRun")[0].status;
  return { phase, count: metricResults?.[0].count };
}

describe("an analysis", () => {
  it("gets the same verdict from the same answers by every way in", async () => {
    const phases = new Set();
    for (let seed = 0; seed < 80; seed++) {
      const random = seeded(seed);
      const pick = (choices: any) => choices[Math.floor(random() * choices.length)];
      const conditions = pick([{}, { successCondition: undefined, failureCondition: "result[0] < 0.95" }]);
      const limits = { count: pick([2, 3]), failureLimit: pick([0, 1]), consecutiveErrorLimit: pick([0, 4]) };
      const spec = { metrics: [prometheus("a", { interval: "10s", ...limits, ...conditions })] };
      const annotations = ANNOTATIONS[seed % ANNOTATIONS.length];
      const answers = Array.from({ length: 5 }, () => pick(ANSWERS));
      const api = await verdictBy(WAYS_IN.api, spec, annotations, answers);
      for (const way of ["object", "template"] as const)
        expect(await verdictBy(WAYS_IN[way], spec, annotations, answers), `seed ${seed} by ${way}`).toEqual(api);
      phases.add(api.phase);
    }
    expect(phases).toEqual(new Set(["Successful", "Failed", "Inconclusive", "Error"]));
  });

  it.each([
    [{ "podless.dev/noData": "fail" }, {}, 'Did you mean "podless.dev/no-data"?'],
    [{ "podless.dev/no-data": "fial" }, {}, 'Did you mean "fail"?'],
    [{ "podless.dev/queryCluster": "prod" }, {}, 'Did you mean "podless.dev/query-cluster"?'],
    [{ "podless.dev/query-cluster": "other" }, {}, "analysis.queriesFrom"],
    [{}, { terminate: true }, "would pass the run without a measurement"],
  ])("with %j and %j is refused by the API", (annotations, fields, cause) => {
    expect(() => request(world(), { metrics: [prometheus("a")], ...fields }, annotations)).toThrow(cause);
  });
});
