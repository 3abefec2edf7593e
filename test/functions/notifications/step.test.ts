import { describe, expect, it } from "vitest";
import { DeliveryError } from "../../../functions/notifications/targets/target.ts";
import { HOUR, MINUTE, SECOND } from "../../../shared/base/time.ts";
import { COMMIT, event, REASON } from "./events.ts";
import { SLACK, world } from "./world.ts";

async function titlesAfter(events: [string, object?][], targets = [SLACK]) {
  const { sim, publish, settle, titles } = world({ targets });
  for (const [type, fields] of events) {
    publish(type, fields);
    await settle();
    await sim.runFor(SECOND);
  }
  return titles();
}

describe("a message", () => {
  it("has the cluster, the service, the revision, the reason, the rollback and the command", async () => {
    const { publish, settle, sent } = world();
    const rollback = { outcome: "RolledBack", workload: "deployment/checkout", from: 7, to: 6, message: "done" };
    const { detail } = publish("Verification Failed", { namespace: "-", serviceNamespace: "shop", rollback });
    publish("Rollback RolledBack", { kind: "Verification", phase: "Running", rollback });
    publish("AnalysisRun Failed", { parent: detail.runId });
    await settle();
    expect(sent).toHaveLength(1);
    expect(sent[0]).toMatchObject({
      tone: "bad",
      title: "Verification of checkout in prod failed, and was rolled back",
      reason: REASON,
      command: `podless get ${detail.runId}`,
    });
    expect(sent[0].facts.map(({ label, value }: any) => `${label}: ${value}`)).toEqual([
      "Rollback: done: deployment/checkout from 7 to 6",
      "Cluster: prod",
      "Namespace: shop",
      "Service: checkout",
      "Revision: 7",
    ]);
  });

  it.each([
    ["AnalysisRun Failed", { noData: true }, "Analysis of checkout in prod had no data to judge"],
    ["AnalysisRun Error", {}, "Analysis of checkout in prod could not be carried out"],
    ["HelmTest Inconclusive", { stopCause: "timeout" }, "Helm test of checkout in prod timed out"],
    ["Drill Inconclusive", { stopCause: "user" }, "Drill of checkout in prod was stopped"],
  ])("about %s %j does not call the release bad", async (type, fields, title) => {
    const { publish, settle, sent } = world();
    publish(type, fields);
    await settle();
    expect(sent).toMatchObject([{ title, tone: "unsure" }]);
  });

  it("tells of a pass only after a failure, and only once", async () => {
    const types = ["Successful", "Failed", "Successful", "Successful"].map((phase): [string] => [`HelmTest ${phase}`]);
    expect(await titlesAfter(types)).toEqual([
      "Helm test of checkout in prod failed",
      "Helm test of checkout in prod passed, after an earlier failure",
    ]);
  });

  it("does not take another service's pass, or that of a run that was already going, for a recovery", async () => {
    const titles = await titlesAfter([
      ["AnalysisRun Failed"],
      ["AnalysisRun Successful", { service: "cart" }],
      ["AnalysisRun Successful", { startedAt: "2029-01-01T00:00:00.000Z" }],
    ]);
    expect(titles).toHaveLength(1);
  });

  it("follows a Rollout from one run's name to the next", async () => {
    const owned = (name: string) => ({ name, owner: { kind: "Rollout", name: "checkout" } });
    const titles = await titlesAfter([
      ["AnalysisRun Failed", owned("checkout-6b-2")],
      ["AnalysisRun Successful", owned("checkout-7c-3")],
    ]);
    expect(titles[1]).toBe("Analysis of checkout in prod passed, after an earlier failure");
  });

  it("tells of a pause once: by the drill's verdict if that comes with it, and else by itself", async () => {
    expect(await titlesAfter([["Drill Paused", { phase: "Failed" }], ["Drill Failed"]])).toHaveLength(1);
    const child = { phase: "Failed", parent: "prod/-/Verification/v/1" };
    expect(
      await titlesAfter([
        ["Drill Paused", child],
        ["Drill Failed", child],
      ]),
    ).toEqual(["Drills are paused in prod"]);
  });
});

describe("a match", () => {
  const match = {
    cluster: ["prod"],
    namespace: ["shop"],
    kind: ["Verification"],
    phase: ["Failed"],
    labels: { team: "pay" },
  };
  const fitting = { namespace: "-", serviceNamespace: "shop", labels: { team: "pay", tier: "1" } };

  it.each([
    ["Verification Failed", {}, 1],
    ["Verification Error", {}, 0],
    ["HelmTest Failed", {}, 0],
    ["Verification Failed", { cluster: "test" }, 0],
    ["Verification Failed", { serviceNamespace: "billing" }, 0],
    ["Verification Failed", { labels: { team: "web" } }, 0],
  ])("lets %s %j through %i times", async (type, fields, count) => {
    expect(await titlesAfter([[type, { ...fitting, ...fields }]], [{ ...SLACK, match } as any])).toHaveLength(count);
  });

  it("for GitHub takes passes too, but only runs that name a commit", async () => {
    const github = { name: "checks", github: { repository: "acme/shop", token: "t", status: true } };
    const events: [string, object][] = [
      ["Verification Successful", { revision: `main@sha1:${COMMIT}` }],
      ["AnalysisRun Failed", { revision: "6b7d8f9c5d" }],
      ["Drill Failed", { commit: COMMIT }],
    ];
    expect(await titlesAfter(events, [github as any])).toEqual(["Verification of checkout in prod passed"]);
  });
});

describe("a Stage that flaps", () => {
  it.each([
    [20, "Stage checkout in prod is healthy again"],
    [21, "Stage checkout in prod is unhealthy"],
  ])("%i times in a minute is two messages, and the last is true", async (changes, last) => {
    const { sim, publish, settle, sent, titles } = world();
    for (let change = 0; change < changes; change++) {
      publish(change % 2 === 0 ? "StageHealth Unhealthy" : "StageHealth Healthy");
      publish("StageHealth Progressing");
      await sim.runFor(3 * SECOND);
    }
    await settle();
    expect(titles()).toEqual(["Stage checkout in prod is unhealthy", last]);
    expect(sent[1].facts[0]).toEqual({ label: "Changes", value: `${changes - 1} since the last message` });
  });

  it("is not called unhealthy by an event that comes late", async () => {
    const { sim, publish, deliver, settle, sent } = world();
    publish("StageHealth Healthy");
    await settle();
    deliver(event("StageHealth Unhealthy", sim.now() - MINUTE));
    await settle();
    expect(sent).toEqual([]);
  });
});

describe("delivery", () => {
  const failing =
    (times: number, details = {}) =>
    (attempt: number) => {
      if (attempt <= times) throw new DeliveryError("Slack answered 500", details);
    };
  const gaps = (times: number[]) => times.slice(1).map((at, index) => Math.round((at - times[index]!) / SECOND));

  it("backs off, and sends an event that comes three times once", async () => {
    const { publish, deliver, settle, sent, attempts, metrics } = world({ answer: failing(3) });
    const first = deliver(publish("HelmTest Failed"));
    await settle();
    deliver(first);
    await settle();
    expect([sent.length, gaps(attempts)]).toEqual([1, [2, 4, 8]]);
    expect(metrics).not.toContain("FailingDeliveries");
  });

  it("waits as long as Retry-After says, even when it is poked", async () => {
    const { sim, publish, settle, attempts } = world({ answer: failing(1, { retryAfterMs: 10 * MINUTE }) });
    publish("HelmTest Failed");
    await sim.runFor(MINUTE);
    sim.send("Notification", { type: "poke", id: sim.runs("Notification")[0]!.id });
    await settle();
    expect(gaps(attempts)).toEqual([600]);
  });

  it("keeps a failure ahead of the pass that follows it", async () => {
    const { sim, publish, settle, sent } = world({ answer: failing(4) });
    publish("HelmTest Failed");
    await sim.runFor(5 * SECOND);
    publish("HelmTest Successful");
    await settle();
    expect(sent.map(({ tone }) => tone)).toEqual(["bad", "good"]);
  });

  it("gives up at once on a refusal, and raises the alarm", async () => {
    const { sim, publish, settle, attempts, metrics } = world({ answer: failing(9, { permanent: true }) });
    publish("HelmTest Failed");
    await settle();
    expect(attempts).toHaveLength(1);
    expect(sim.runs("Notification")[0]!.status).toMatchObject({ phase: "Error", state: "Undelivered" });
    expect(metrics).toContain("FailingDeliveries");
  });

  it("raises the alarm while a target stays down, and gives up after six hours", async () => {
    const { sim, publish, settle, metrics } = world({ answer: failing(Infinity) });
    publish("HelmTest Failed");
    await sim.runFor(MINUTE);
    expect(metrics).toContain("FailingDeliveries");
    await settle();
    const { status, createdAt, endedAt } = sim.runs("Notification")[0]!;
    expect([status.phase, Math.floor((endedAt! - createdAt) / HOUR)]).toEqual(["Error", 6]);
  });
});
