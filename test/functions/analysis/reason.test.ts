import { describe, expect, it } from "vitest";
import { SECOND } from "../../../shared/base/time.ts";
import { prometheus, vector, web, world } from "./world.ts";

/** Runs an analysis whose provider gives these answers in turn, and then the last for ever. */
async function ended(spec: object, answers: unknown[], more: (now: number) => object = () => ({}), options = {}) {
  const { sim, finish, id } = world({ answer: () => (answers.length > 1 ? answers.shift() : answers[0]), ...options });
  await finish(spec, more(sim.now()));
  return { ...sim.run(id)!, detail: sim.events.at(-1)!.detail };
}

const guarded = { successCondition: "len(result) > 0 && result[0] >= 0.99" };
const five = { count: 5, interval: "10s" };
const policy = (value: string) => ({ annotations: { "podless.dev/no-data": value } });

describe("the reason for an analysis's verdict", () => {
  it("has the value, the condition with its arguments, and the tally, and leaves Argo's message alone", async () => {
    const metric = prometheus("success-rate", {
      ...five,
      failureLimit: 2,
      successCondition: "result[0] >= {{args.least}}",
    });
    const answers = ["1", "0.5", "1", "0.7", "0.91104"].map((value) => vector(value));
    const { reason, noData, status, detail } = await ended(
      { args: [{ name: "least", value: "0.99" }], metrics: [metric] },
      answers,
    );
    expect(reason).toBe(
      "success-rate was 0.911, and needs result[0] >= 0.99 (3 of 5 measurements failed; 2 are allowed)",
    );
    expect([detail.reason, noData]).toEqual([reason, undefined]);
    expect(status.message).toBe('Metric "success-rate" assessed Failed due to failed (3) > failureLimit (2)');
    expect(Object.keys(status.metricResults[0].measurements[0]).sort()).toEqual([
      "finishedAt",
      "phase",
      "startedAt",
      "value",
    ]);
  });

  it.each([
    ["NaN", true],
    ["0.5", undefined],
  ])("names a series that was %s by the labels that tell it apart", async (second, lacksData) => {
    const result = ["0.01", second, "0.02"].map((value, n) => ({
      metric: { job: "cart", pod: `cart-${n + 6}x` },
      value: [0, value],
    }));
    const answer = { status: "success", data: { resultType: "vector", result } };
    const { reason, noData } = await ended(
      { metrics: [prometheus("errors", { successCondition: "all(result, # < 0.05)" })] },
      [answer],
    );
    expect([reason, noData]).toEqual([
      `errors: series 2 of 3, pod="cart-7x", was ${second}, and needs < 0.05`,
      lacksData,
    ]);
  });

  it("tells a mistyped metric from a bad release, though Argo's verdict is the same", async () => {
    const { reason, noData, status } = await ended({ metrics: [prometheus("typo", guarded)] }, [vector()]);
    expect([status.phase, noData]).toEqual(["Failed", true]);
    expect(reason).toBe("typo had no data: the query returned no series. Query: rate(typo[1m])");
  });

  it.each([
    [[vector(), vector("0.5"), vector("0.5")], 2, true],
    [[vector("0.5"), vector("0.5")], 1, undefined],
  ])(
    "marks a lack of data only if the failures that had data were too few: %#",
    async (answers, failureLimit, marked) => {
      const { noData } = await ended({ metrics: [prometheus("m", { ...guarded, ...five, failureLimit })] }, answers);
      expect(noData).toBe(marked);
    },
  );

  it("is not a lack of data if another metric failed on a value", async () => {
    const answer = ({ metric }: any) => (metric === "typo" ? vector() : vector("0.5"));
    const { reason, noData } = await ended(
      { metrics: [prometheus("typo", guarded), prometheus("real")] },
      [],
      undefined,
      { answer },
    );
    expect([reason, noData]).toEqual([expect.stringMatching(/^real was 0\.5.*; typo had no data/), undefined]);
  });

  it("says how long data was waited for", async () => {
    const more = (now: number) => ({ ...policy("wait"), deadline: now + 8 * SECOND });
    const { reason, noData } = await ended({ metrics: [prometheus("m")] }, [vector()], more);
    expect(reason).toBe("m had no data for 8s: the query returned no series. Query: rate(m[1m]) (timed out after 8s)");
    expect(noData).toBe(true);
  });

  it("does not word a provider's fault as a bad release", async () => {
    const { reason } = await ended({ metrics: [web("m")] }, [new Error("connection refused")]);
    expect(reason).toBe("m could not be measured: web: connection refused (5 times in a row)");
  });

  it("says when a streak was missed", async () => {
    const metric = web("m", { count: 3, interval: "1s", failureLimit: -1, consecutiveSuccessLimit: 2 });
    const { reason } = await ended({ metrics: [metric] }, [1, 0, 1]);
    expect(reason).toBe("m was 0, and needs result >= 1 (it needs 2 passes in a row, and ended with 1)");
  });

  it.each([
    [{ metrics: [web("a")] }, [1], "1 metric passed"],
    [
      { metrics: [web("a", { successCondition: "true" }), web("b")], dryRun: [{ metricName: "b" }] },
      [0],
      "1 metric passed, but a dry-run metric, which does not count, did not: b was 0, and needs result >= 1",
    ],
    [
      { metrics: [prometheus("a", { ...five, successCondition: "", failureCondition: "result[0] > 1" })] },
      [vector("NaN")],
      "1 metric passed, but a passed all 5 measurements with no data",
    ],
    [
      { metrics: [web("a", { ...five, failureLimit: 5 })] },
      [0],
      "1 metric passed, but a fell short in all 5 measurements, which its limits tolerate: a was 0, and needs result >= 1",
    ],
  ])("for a pass says what was tolerated: %#", async (spec, answers, expected) => {
    expect((await ended(spec, answers)).reason).toBe(expected);
  });

  it("gives away no part of a condition that holds a secret", async () => {
    const args = [{ name: "limit", valueFrom: { secretKeyRef: { name: "gate", key: "limit" } } }];
    const metrics = [web("m", { successCondition: "result + {{args.limit}} > 1e9" })];
    const run = await ended({ args, metrics }, [0], undefined, {
      secrets: [{ name: "gate", data: { limit: "7_777" } }],
    });
    expect([run.reason, JSON.stringify(run.status).includes("7777")]).toEqual(["m failed at 0", false]);
  });
});
