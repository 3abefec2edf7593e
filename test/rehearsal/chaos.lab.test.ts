import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { CLUSTER, createAutoScalingGroup, createGroup, LEASE } from "../functions/chaos/lab.ts";
import { guardTemplate } from "../functions/chaos/objects.ts";
import { type HttpServer, startHttpServer } from "../lab/http-server.ts";
import { lacks } from "../lab/programs.ts";
import { REHEARSAL, type Rehearsal, startRehearsal } from "./rehearsal.ts";

describe.skipIf(lacks(...REHEARSAL))("chaos in the synthesized stack", () => {
  let service: HttpServer;
  let rehearsal: Rehearsal;

  beforeAll(async () => {
    service = await startHttpServer(() => ({ json: { errors: 0 } }));
    const chaos = { dryRun: false, groups: [{ autoScalingGroup: "workers", period: "1m", guard: ["shop/errors"] }] };
    const prod = {
      eks: { name: "prod-1", region: "eu-west-1" },
      namespaces: ["shop"],
      egress: [service.url],
      analysis: {},
      chaos,
    };
    rehearsal = await startRehearsal({ config: { clusters: { prod } }, kubernetes: CLUSTER });
    await rehearsal.kube.apply(guardTemplate("errors", service.url));
  });
  afterAll(() => Promise.all([rehearsal.stop(), service.stop()]));

  it("goes from the cron schedule, through a guard and a terminated instance, to the drill's event", async () => {
    const instances = await createAutoScalingGroup(rehearsal.clientConfig, "workers", [
      "kubernetes.io/cluster/prod-1",
      "owned",
    ]);
    const group = await createGroup(rehearsal.kube, "autoScalingGroup", "workers", instances);

    await rehearsal.tick("chaos");
    const node = await group.movePod(await rehearsal.skipUntil(group.evictedPod));
    await rehearsal.skipUntil(() => group.isRemoved(node));
    await group.replaceNode(node);
    const { detail } = await rehearsal.skipUntil(() => rehearsal.events("Drill Successful")[0] ?? false);

    expect(detail).toMatchObject({ cluster: "prod", name: "workers", message: expect.stringContaining(node) });
    expect(rehearsal.events("Drill Recovered")).toMatchObject([
      { detail: { data: { node, recoverySeconds: expect.any(Number) } } },
    ]);
    expect(rehearsal.events("AnalysisRun Successful").length).toBeGreaterThanOrEqual(3);
    expect(rehearsal.calls("autoscaling:TerminateInstanceInAutoScalingGroup")).toMatchObject([
      { functionName: "chaos", input: { InstanceId: node, ShouldDecrementDesiredCapacity: "false" } },
    ]);
    expect((await rehearsal.kube.get(LEASE)).spec).toEqual({});
  });

  it("refuses a drill from the command line during the cool-down", async () => {
    const { code, stdout } = await rehearsal.runCli(["chaos", "run", "workers", "--cluster", "prod", "--yes"]);
    expect({ code, stdout }).toMatchObject({ code: 3, stdout: expect.stringContaining("the cool-down lasts until") });
  });
});
