import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { HOUR, MINUTE } from "../../shared/base/time.ts";
import { CLUSTER, createAutoScalingGroup, createGroup, LEASE } from "../functions/chaos/lab.ts";
import { guardTemplate } from "../functions/chaos/objects.ts";
import { type HttpServer, startHttpServer } from "../lab/http-server.ts";
import { lacks } from "../lab/programs.ts";
import { REHEARSAL, type Rehearsal, startRehearsal } from "./rehearsal.ts";

const DUE = Math.floor(Date.now() / MINUTE) * MINUTE + 12 * HOUR;

describe.skipIf(lacks(...REHEARSAL))("chaos in the synthesized stack", () => {
  let service: HttpServer;
  let slack: HttpServer;
  let rehearsal: Rehearsal;

  beforeAll(async () => {
    service = await startHttpServer(() => ({ json: { errors: 0 } }));
    slack = await startHttpServer(() => ({ body: "ok" }));
    // Half a day from now, on the clocks of a zone that is not a whole number of hours from UTC.
    const [hour, minute] = new Date(DUE + 5.5 * HOUR).toISOString().slice(11, 16).split(":");
    const group = { autoScalingGroup: "workers", schedule: `${minute} ${hour} * * *`, timeZone: "Asia/Kolkata" };
    const chaos = { dryRun: false, groups: [{ ...group, guard: ["shop/errors"] }] };
    const notifications = [
      { name: "drills", slack: { url: slack.url }, match: { kind: ["Drill"], phase: ["Successful"] } },
    ];
    const prod = {
      eks: { name: "prod-1", region: "eu-west-1" },
      namespaces: ["shop"],
      egress: [service.url],
      analysis: {},
      chaos,
    };
    rehearsal = await startRehearsal({ config: { clusters: { prod }, notifications }, kubernetes: CLUSTER });
    await rehearsal.kube.apply(guardTemplate("errors", service.url));
  });
  afterAll(() => Promise.all([rehearsal.stop(), service.stop(), slack.stop()]));

  it("goes from a group's cron, through a guard and a terminated instance, to the drill's notification", async () => {
    const instances = await createAutoScalingGroup(rehearsal.clientConfig, "workers", [
      "kubernetes.io/cluster/prod-1",
      "owned",
    ]);
    const group = await createGroup(rehearsal.kube, "autoScalingGroup", "workers", instances);

    await rehearsal.tick("chaos");
    await rehearsal.settle();
    expect((await rehearsal.request("GET", "/v1/runs?kind=Drill")).body.items).toEqual([]);
    await rehearsal.skip(DUE + 1000 - rehearsal.now());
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
    // A guard's poke may run the step beside itself, so the one instance may be named twice.
    const terminations = rehearsal
      .calls("autoscaling:TerminateInstanceInAutoScalingGroup")
      .map(({ functionName, input }) => [functionName, input.InstanceId, input.ShouldDecrementDesiredCapacity].join());
    expect(new Set(terminations)).toEqual(new Set([`chaos,${node},false`]));
    expect((await rehearsal.kube.get(LEASE)).spec).toEqual({});
    await rehearsal.skipUntil(() => slack.requests.length > 0);
    expect(slack.requests).toMatchObject([
      { body: expect.stringContaining(`recovered from the loss of node ${node}`) },
    ]);
  });

  it("refuses a drill from the command line during the cool-down", async () => {
    const { code, stdout } = await rehearsal.runCli(["chaos", "run", "workers", "--cluster", "prod", "--yes"]);
    expect({ code, stdout }).toMatchObject({ code: 3, stdout: expect.stringContaining("the cool-down lasts until") });
  });

  it("reports both drills", async () => {
    await rehearsal.settle();
    const { code, stdout } = await rehearsal.runCli(["report", "--since", "7d"]);
    expect({ code, stdout }).toMatchObject({
      code: 0,
      stdout: expect.stringMatching(
        /1 drill run: 1 passed[^]*1 drill refused[^]*cool-down +1 [^]*0 of 1 workload never drilled/,
      ),
    });
  });
});
