import { describe, expect, it } from "vitest";
import { MINUTE, SECOND } from "../../../../shared/base/time.ts";
import { isVerdict } from "../../../../shared/kinds/run.ts";
import { ClusterError } from "../../../../shared/kubernetes/errors.ts";
import { JOBS, PODS } from "../../../../shared/kubernetes/resources.ts";
import { jobMetric, web, world } from "../world.ts";

const ended = (type: string, status = "True") => ({ status: { conditions: [{ type, status }] } });

/** Has every Job end like this after five seconds. */
function withJobs(outcome: (job: any) => object | undefined, options?: Parameters<typeof world>[0]) {
  const it = world({ feed: true, ...options });
  it.cluster.observers.push(({ resource, before, after }) => {
    const patch = resource === JOBS && after && !before && outcome(after);
    if (patch)
      it.sim.after(
        5 * SECOND,
        () => it.cluster.peek(JOBS, after.metadata) && it.cluster.edit(JOBS, after.metadata, patch),
      );
  });
  return it;
}

describe("a Job metric", () => {
  it("finds its Job again when the reply to its creation is lost", async () => {
    const { cluster, finish } = withJobs(({ metadata }) => ended(metadata.name.endsWith(".1") ? "Failed" : "Complete"));
    const create = cluster.create.bind(cluster);
    cluster.create = async (...args) => {
      cluster.create = create;
      await create(...args);
      throw new ClusterError("prod", "Unreachable", "socket hang up");
    };
    const { phase, metricResults } = await finish({ metrics: [jobMetric("smoke")] });
    expect([phase, metricResults[0].error, cluster.all(JOBS).length]).toEqual(["Failed", undefined, 1]);
  });

  it("is not decided by a Job that was put in the place of its own", async () => {
    const { sim, cluster, start, status } = withJobs(() => undefined);
    await start({ metrics: [jobMetric("smoke", { consecutiveErrorLimit: 0 })] });
    await sim.runFor(10 * SECOND);
    const [{ metadata, spec }] = cluster.all(JOBS);
    cluster.put(JOBS, { metadata: { ...metadata, uid: undefined }, spec, ...ended("Complete") });
    await sim.runUntil();
    expect(status()).toMatchObject({ phase: "Error", message: expect.stringContaining("was deleted") });
  });

  it("is named, labelled and owned as in Argo, and is made in the run's namespace whatever it asks for", async () => {
    const { sim, cluster, apply, object } = withJobs(() => ended("Complete"));
    const metadata = { name: "chosen", namespace: "kube-system", labels: { team: "shop" } };
    const { uid } = apply("canary", { metrics: [jobMetric("smoke", {}, { metadata })] }).metadata;
    await sim.runFor(MINUTE);

    const label = { "analysisrun.argoproj.io/uid": uid };
    expect(cluster.all(JOBS)).toMatchObject([
      {
        metadata: {
          namespace: "shop",
          name: `${uid}.smoke.1`,
          labels: { team: "shop", ...label },
          ownerReferences: [{ uid }],
        },
        spec: { template: { metadata: { labels: label } } },
      },
    ]);
    expect(object("canary").status.metricResults[0].measurements).toMatchObject([
      { phase: "Successful", metadata: { "job-name": `${uid}.smoke.1`, "job-namespace": "shop" } },
    ]);
  });

  it("fails with its Job, whatever its conditions say", async () => {
    const { finish } = withJobs(() => ended("Failed"));
    expect((await finish({ metrics: [jobMetric("smoke", { successCondition: "true" })] })).phase).toBe("Failed");
  });

  it("does not take a condition that is False for an outcome", async () => {
    const { sim, start, status } = withJobs(() => ended("Complete", "False"));
    await start({ metrics: [jobMetric("smoke")] });
    await sim.runFor(MINUTE);
    expect(status().phase).toBe("Running");
  });

  it("gives metrics whose long names start alike a Job each", async () => {
    const stem = "The integration tests of the checkout service: ";
    const { cluster, finish } = withJobs(({ metadata }) =>
      ended(JSON.stringify(metadata).includes(": bad") ? "Failed" : "Complete"),
    );
    expect((await finish({ metrics: [jobMetric(`${stem}good`), jobMetric(`${stem}bad`)] })).phase).toBe("Failed");
    for (const { metadata } of cluster.all(JOBS)) expect(metadata.name).toMatch(/^[a-z0-9][a-z0-9.-]{0,61}\d$/);
  });

  it("does not adopt somebody else's Job of the same name", async () => {
    const { sim, cluster, apply, object } = withJobs(() => undefined);
    const { uid } = apply("canary", { metrics: [jobMetric("smoke", { consecutiveErrorLimit: 0 })] }).metadata;
    cluster.put(JOBS, { metadata: { namespace: "shop", name: `${uid}.smoke.1` }, ...ended("Complete") });
    await sim.runFor(5 * MINUTE);
    expect(object("canary").status.phase).toBe("Error");
    expect(cluster.all(JOBS)).toHaveLength(1);
  });

  it("is Inconclusive when its image cannot be pulled", async () => {
    const { cluster, finish } = withJobs(({ metadata, spec }) => {
      const labels = { ...spec.template.metadata.labels, "job-name": metadata.name };
      const containerStatuses = [
        { name: "test", state: { waiting: { reason: "ErrImagePull", message: "no such tag" } } },
      ];
      cluster.put(PODS, { metadata: { namespace: "shop", name: "p", labels }, status: { containerStatuses } });
      return undefined;
    });
    const status = await finish({ metrics: [jobMetric("smoke")] });
    expect(status.phase).toBe("Inconclusive");
    expect(status.message).toContain("(ErrImagePull): no such tag");
  });

  it("has its Job deleted when another metric fails, which remains the reason", async () => {
    const { cluster, finish } = withJobs(() => undefined, { answer: () => 0 });
    const status = await finish({ metrics: [jobMetric("smoke"), web("errors", { initialDelay: "1m" })] });
    expect(status).toMatchObject({
      phase: "Failed",
      metricResults: [{ phase: "Inconclusive", message: "Metric Terminated" }, {}],
    });
    expect(cluster.all(JOBS)).toEqual([]);
  });

  it("has its Job deleted by the verdict when a stop overtakes the step that made it", async () => {
    const { sim, cluster, start, id, status } = withJobs(() => void sim.stop(id));
    await start({ metrics: [jobMetric("smoke")] });
    await sim.runUntil(() => isVerdict(status().phase));
    expect([status().phase, cluster.writes[0]!.verb, cluster.all(JOBS)]).toEqual(["Inconclusive", "create", []]);
  });

  it("sits out an outage without starting a second Job", async () => {
    const { sim, cluster, finish } = withJobs(() => {
      cluster.refuse = () => "Unreachable";
      sim.after(10 * MINUTE, () => (cluster.refuse = () => undefined));
      return ended("Complete");
    });
    expect((await finish({ metrics: [jobMetric("smoke")] })).phase).toBe("Successful");
    expect(cluster.all(JOBS)).toHaveLength(1);
  });

  it("removes the Jobs of measurements that are no longer kept, and no other metric's", async () => {
    const { cluster, finish } = withJobs(() => ended("Complete"));
    await finish({
      metrics: [jobMetric("once"), jobMetric("often", { interval: "1s", count: 5 })],
      measurementRetention: [{ metricName: "often", limit: 2 }],
    });
    expect(cluster.all(JOBS).map(({ metadata }) => metadata.name.replace(/^\w+\./, ""))).toEqual([
      "often.4",
      "often.5",
      "once.1",
    ]);
  });

  it("is refused where the configuration turns Jobs off", async () => {
    const { cluster, finish } = world({ config: { clusters: { prod: { analysis: { jobs: false } } } } });
    expect((await finish({ metrics: [jobMetric("smoke")] })).message).toContain("analysis.jobs: false");
    expect(cluster.calls).toEqual([]);
  });
});
