import { setTimeout as sleep } from "node:timers/promises";
import { EKS } from "@aws-sdk/client-eks";
import { afterAll, afterEach, beforeAll, describe, expect, it } from "vitest";
import { cordon, uncordon } from "../../../functions/chaos/drain.ts";
import type { PoolKind } from "../../../shared/config/chaos.ts";
import { runCli, startCli } from "../../lab/cli.ts";
import { scratchFile, scratchFolder } from "../../lab/folders.ts";
import { startHttpServer, type HttpServer } from "../../lab/http-server.ts";
import { writeKubeconfig } from "../../lab/kubeconfig.ts";
import { ref, startKubernetes, type Kubernetes } from "../../lab/kubernetes.ts";
import { startMoto, type Moto } from "../../lab/moto.ts";
import { freePort } from "../../lab/ports.ts";
import { lacks } from "../../lab/programs.ts";
import { clientFor } from "../../shared/kubernetes/local.ts";
import { CLUSTER, createAutoScalingGroup, createGroup, createWithStatus, LEASE } from "./lab.ts";
import { guardTemplate, nodeObject, podObject } from "./objects.ts";

const GROUPS = [
  { eks: "managed" },
  { autoScalingGroup: "own" },
  { karpenter: "spot", guard: ["shop/errors"] },
  { clusterApi: "capi/md" },
  { karpenter: "stuck" },
];
const NO_REFRESHES = "<R><DescribeInstanceRefreshesResult><InstanceRefreshes/></DescribeInstanceRefreshesResult></R>";

describe.skipIf(lacks("kubernetes", "moto"))("podless chaos, on a real API server with only the generated RBAC", () => {
  let kube: Kubernetes;
  let moto: Moto;
  let aws: HttpServer;
  let service: HttpServer;
  let prod: object;
  let config: string;
  let leftGroup: Awaited<ReturnType<typeof createGroup>> | undefined;

  const start = (args: string[], file = config) =>
    startCli(["chaos", ...args, "--config", file], { env: { ...moto.env, AWS_ENDPOINT_URL: aws.url } });
  const chaos = (...args: string[]) => start(args).exited;
  const cordoned = async () => (await kube.list("v1", "Node")).filter(({ spec }) => spec.unschedulable);

  beforeAll(async () => {
    [kube, moto] = await Promise.all([startKubernetes(CLUSTER), startMoto()]);
    service = await startHttpServer(() => ({ json: { errors: 0 } }));
    // moto has no instance refreshes.
    aws = await startHttpServer(async ({ method, target, headers, body }) => {
      if (body.includes("DescribeInstanceRefreshes")) return { body: NO_REFRESHES };
      const passed = { authorization: headers.authorization!, "content-type": headers["content-type"] ?? "" };
      const reply = await fetch(moto.url + target, { method, headers: passed, body: body || undefined });
      return { status: reply.status, body: await reply.text() };
    });
    const { file } = kube.kubeconfigFor("drills", ["podless:podless:chaos"]);
    prod = {
      eks: { name: "prod" },
      kubeconfig: { file },
      namespaces: ["shop"],
      analysis: {},
      chaos: { dryRun: false, groups: GROUPS },
    };
    config = scratchFile("podless.yaml", { clusters: { prod } });
    await kube.apply((await runCli(["manifests", "prod", "--only", "rbac", "--config", config])).stdout);
    await kube.apply(guardTemplate("errors", service.url));
  });

  afterEach(async () => {
    expect(await kube.calls({ forbiddenByRbac: true })).toEqual([]);
    // And with it the cool-down.
    await kube.delete(LEASE);
  });
  afterAll(() => Promise.all([kube.stop(), moto.stop(), aws.stop(), service.stop()]));

  async function instancesOf(kind: PoolKind, name: string) {
    if (kind === "autoScalingGroup")
      return createAutoScalingGroup(moto.clientConfig, name, ["kubernetes.io/cluster/prod", "owned"]);
    if (kind !== "eks") return undefined;
    const eks = new EKS(moto.clientConfig);
    const role = `arn:aws:iam::${moto.account}:role/eks`;
    await eks.createCluster({ name: "prod", roleArn: role, resourcesVpcConfig: {} });
    const { nodegroup } = await eks.createNodegroup({
      clusterName: "prod",
      nodegroupName: name,
      nodeRole: role,
      subnets: ["subnet-1"],
    });
    return createAutoScalingGroup(moto.clientConfig, nodegroup!.resources!.autoScalingGroups![0]!.name!, [
      "eks:cluster-name",
      "prod",
    ]);
  }

  it.each<[PoolKind, string]>([
    ["deckhouse", "worker"],
    ["eks", "managed"],
    ["autoScalingGroup", "own"],
    ["karpenter", "spot"],
    ["clusterApi", "md"],
  ])("runs a drill of a %s pool to recovery", async (kind, name) => {
    const group = await createGroup(kube, kind, name, await instancesOf(kind, name));
    if (kind === "deckhouse")
      await kube.patch(ref("deckhouse.io/v1", "NodeGroup", name), { spec: { chaos: { mode: "DrainAndDelete" } } });

    const drill = start(["run", name, "--yes", "-o", "json"]);
    const pod = await drill.until(group.evictedPod);
    expect(pod.status.conditions).toContainEqual(expect.objectContaining({ reason: "EvictionByEvictionAPI" }));
    expect(await group.isRemoved(pod.spec.nodeName)).toBe(false);
    const node = await group.movePod(pod);
    await drill.until(() => group.isRemoved(node));
    await group.replaceNode(node);

    const { code, stdout } = await drill.exited;
    expect(JSON.parse(stdout).status).toMatchObject({
      phase: "Successful",
      victim: { node: { name: node } },
      pods: [{ name: pod.metadata.name, moved: true }],
    });
    expect(code).toBe(0);
    expect((await kube.get(LEASE)).spec).toEqual({});
    if (kind === "karpenter") expect(service.requests.length).toBeGreaterThanOrEqual(3);
  });

  it("shows what the budget says of an eviction, and undoes the cordon on Ctrl-C", async () => {
    const group = await createGroup(kube, "karpenter", "stuck");
    const drill = start(["run", "stuck", "--yes"]);
    const { spec } = await drill.until(group.evictedPod);
    await kube.patch(group.budget, { spec: { minAvailable: 2 } });
    await group.allows(0);
    const late = await createWithStatus(kube, podObject("stuck", "late", spec.nodeName));
    await drill.printed(/pod shop\/late cannot be evicted \(The disruption budget stuck needs 2 healthy pods/);
    expect(await cordoned()).toHaveLength(1);

    const { code, stdout } = await drill.stop("SIGINT");
    expect({ code, stdout }).toMatchObject({
      code: 130,
      stdout: expect.stringMatching(/Uncordoned[^]*Inconclusive: stopped/),
    });
    expect(await cordoned()).toEqual([]);
    expect((await kube.get(late)).metadata.deletionTimestamp).toBeUndefined();
  });

  it.each([
    ["SIGKILL", /^(?![^]*is unfinished)/],
    ["a second Ctrl-C", /is unfinished, .* node left-\d is cordoned.\n.*podless chaos resume --cluster prod --unlock/],
    [
      "Ctrl-C on serve",
      /is unfinished, .* node left-\d is cordoned.\nStart serve again .*resume --cluster prod --unlock/,
    ],
  ])("after %s in mid-drain, doctor names the node and the lock, and resume mends both", async (way, said) => {
    leftGroup ??= await createGroup(kube, "karpenter", "left");
    // As the administrator, since doctor and serve read more than the function does.
    const chaosKeys = { dryRun: false, groups: [{ karpenter: "left", period: "never" }] };
    const own = scratchFile("podless.yaml", {
      clusters: { prod: { kubeconfig: { file: kube.kubeconfig.file }, chaos: chaosKeys } },
    });
    const flags = ["--config", own, `--port=${await freePort()}`, `--data=${scratchFolder("data")}`];
    const server = way.includes("serve") ? startCli(["serve", ...flags]) : undefined;
    const url = server && (await server.printed(/Serving on (\S+)/))[1];
    // Nothing ends the evicted pod, so the drain does not end either.
    const drill = start(["run", "left", "--yes", "--node", "left-1", ...(url ? ["--url", url] : [])], own);
    const pod = await drill.until(leftGroup.evictedPod);
    let exit: any;
    if (way === "a second Ctrl-C") {
      // With the API server down, the first cannot finish its undo.
      await kube.restartApiServer(async () => {
        drill.signal("SIGINT");
        await drill.printed(/Aborted/);
        await sleep(1000);
        exit = await drill.stop("SIGINT");
      });
    } else exit = await (server ?? drill).stop(server ? "SIGINT" : "SIGKILL");
    await drill.stop();
    expect(exit.stderr).toMatch(said);

    const doctor = await runCli(["doctor", "--config", own]);
    expect(doctor).toMatchObject({
      code: 1,
      stdout: expect.stringMatching(/the lock is held for node left-1 by prod/),
    });
    expect((await chaos("resume", "--unlock")).stdout).toMatch(/uncordoned node left-1\n.*released the lock/);
    expect(await cordoned()).toEqual([]);
    await kube.delete(pod);
    await createWithStatus(kube, podObject("left", pod.metadata.name, "left-1"));
    await leftGroup.allows(1);
  });

  it.each([
    ["schedule: 0 2 * *", /podless.yaml:6:\d+ .*cannot be read as a schedule/],
    ["select: { labels: spot=yes no }", /podless.yaml:6:\d+ .*must be a label selector/],
  ])("refuses %s with its line", async (line, message) => {
    const text = `clusters:\n  prod:\n    chaos:\n      groups:\n        - karpenter: spot\n          ${line}\n`;
    expect(await start(["plan"], scratchFile("podless.yaml", text)).exited).toMatchObject({
      code: 2,
      stderr: expect.stringMatching(message),
    });
  });

  it("pauses every cluster that it can reach, refuses a drill with exit code 3, and resumes", async () => {
    const down = writeKubeconfig(`https://127.0.0.1:${await freePort()}`, kube.ca, { token: "t" });
    const fleet = scratchFile("podless.yaml", {
      clusters: { down: { kubeconfig: { file: down.file }, chaos: {} }, prod },
    });
    const paused = await start(["pause", "--all", "--reason", "an incident"], fleet).exited;
    expect(paused).toMatchObject({
      code: 4,
      stdout: "prod: paused\n",
      stderr: expect.stringContaining('cluster "down"'),
    });

    const [refused, unconfirmed, plan] = await Promise.all([
      chaos("run", "stuck", "--yes"),
      chaos("run", "stuck"),
      chaos("plan"),
    ]);
    expect(plan.stdout.match(/^.*\(pause\)/gm)).toEqual([expect.stringContaining("managed, own, spot, md, stuck")]);
    expect(refused).toMatchObject({
      code: 3,
      stdout: expect.stringMatching(/pause +chaos is paused \(by .*: an incident\)/),
    });
    expect(unconfirmed).toMatchObject({
      code: 2,
      stderr: expect.stringMatching(/destroys one node of group "stuck" in cluster "prod" \(context "[^]*with --yes/),
    });
    expect(await chaos("resume")).toMatchObject({ code: 0, stdout: expect.stringContaining("prod: resumed") });
    expect((await kube.get(LEASE)).metadata.annotations).toBeUndefined();
  });

  it("finds the pools itself without a podless.yaml, and only pretends", async () => {
    await createGroup(kube, "karpenter", "found");
    const env = { KUBECONFIG: kube.kubeconfig.file };
    await kube.forgetCalls();
    const [plan, drill, asked] = await Promise.all([
      runCli(["chaos", "plan"], { env }),
      runCli(["chaos", "run", "found", "--yes"], { env }),
      runCli(["chaos", "run", "found", "--dry-run"], { env }),
    ]);
    expect(plan.stdout).toMatch(/^found +karpenter +6h +could be hit +now +\w{3} \d{4}-/m);
    expect(drill).toMatchObject({ code: 3, stdout: expect.stringContaining("dry run: every check passed") });
    expect(asked).toMatchObject({ code: 0, stdout: expect.stringContaining("dry run: every check passed") });
    expect((await kube.calls({ user: "admin" })).filter(({ verb }) => verb !== "get" && verb !== "list")).toEqual([]);
  });

  it("leaves a cordon that a person has lifted and made again", async () => {
    const { metadata } = await createWithStatus(kube, nodeObject("karpenter", "none", "lonely"));
    const [cluster, node] = [await clientFor(kube.kubeconfig.file), { name: "lonely", uid: metadata.uid }];
    expect(await cordon(cluster, node, "drill", async () => true)).toBe(true);
    for (const verb of ["uncordon", "cordon"]) await kube.kubectl([verb, "lonely"]);
    expect(await uncordon(cluster, node, "drill")).toBe(false);
    expect(await cordoned()).toMatchObject([
      { metadata: { name: "lonely", annotations: { "podless.dev/last-drill": "drill" } } },
    ]);
  });
});
