import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { helm } from "../functions/helm-test/lab.ts";
import { runCli } from "../lab/cli.ts";
import { eventually } from "../lab/eventually.ts";
import { scratchFile } from "../lab/folders.ts";
import { ref } from "../lab/kubernetes.ts";
import { startServe, type Serve } from "../peers/serve.ts";
import { testPod, writeChart } from "./chart.ts";
import { BUSYBOX, startCluster, type Cluster } from "./cluster.ts";
import { fetchRun, gateOf, PATIENCE, running, SERVE, verdictOf, workloadOf } from "./rollouts.ts";

const TIMEOUT = 600_000;
const CRASH = running("echo cannot reach the database; exit 3");

const testedRelease = {
  name: "tested",
  release: "shop/tested",
  spec: {
    steps: [{ name: "smoke", helmTest: { release: "tested" } }],
    onFailure: { rollback: { workload: "release/tested" } },
  },
};
const triggers = [
  gateOf("usual"),
  gateOf("quick", { timeout: "50s" }),
  gateOf("stable", { health: { stableFor: "2m" } }),
  testedRelease,
];
const lab = {
  namespaces: ["shop"],
  helmTest: {},
  rollback: { dryRun: false, maxPerHour: 100 },
  verification: { triggers },
};

let kube: Cluster;
let serve: Serve;

beforeAll(async () => {
  kube = await startCluster({ namespaces: ["shop", "local"] });
  serve = await startServe(kube, { config: { clusters: { lab } } });
});
afterAll(async () => {
  const refusals = await serve.refusals();
  await serve.stop().finally(() => kube.stop());
  expect(refusals).toEqual([]);
});

async function rolledOut(workload: any) {
  const { kind, metadata } = await kube.apply(workload);
  const { code, stderr } = await kube.kubectl([
    "rollout",
    "status",
    `${kind}/${metadata.name}`,
    "-n",
    metadata.namespace,
    "--timeout=250s",
  ]);
  if (code !== 0) throw new Error(stderr);
}

const templateOf = async (workload: any) => (await kube.get(workload)).spec.template;

describe("a bad rollout of a labelled workload", () => {
  const BAD = [
    {
      name: "crash",
      container: CRASH,
      reason: "CrashLoopBackOff",
      says: /exited 4 times, last with code 3/,
      log: /cannot reach the database/,
    },
    {
      name: "oom",
      container: { ...running("exec tail /dev/zero"), resources: { limits: { memory: "32Mi" } } },
      // The runtime sometimes reports only the signal.
      reason: expect.stringMatching(/OOMKilled|CrashLoopBackOff/),
      says: /out of memory|code 137/,
    },
    {
      name: "no-image",
      container: { image: "localhost/missing:2" },
      reason: "ImagePullBackOff",
      says: /cannot pull the image localhost\/missing:2/,
    },
    {
      name: "never-ready",
      gate: "quick",
      container: running("echo warming up; exec sleep 3600"),
      reason: "NotReady",
      says: /runs, but its probe has not passed/,
      log: /warming up/,
    },
    {
      name: "late-crash",
      gate: "stable",
      container: running("httpd -p 8080; sleep 30; echo out of connections; exit 1"),
      reason: "CrashedAfterReady",
      says: /was Ready, and then exited with code 1 after running for/,
      log: /out of connections/,
    },
    {
      name: "no-secret",
      container: { envFrom: [{ secretRef: { name: "db" } }] },
      reason: "CreateContainerConfigError",
      says: /secret "db" not found/,
    },
    {
      name: "no-volume",
      container: { volumeMounts: [{ name: "tls", mountPath: "/tls" }] },
      volumes: [{ name: "tls", secret: { secretName: "tls" } }],
      reason: "FailedMount",
      says: /secret "tls" not found/,
    },
    {
      name: "stalled",
      container: running("exec sleep 3600"),
      badSpec: { progressDeadlineSeconds: 40 },
      reason: "ProgressDeadlineExceeded",
      says: /progress deadline/,
    },
    {
      name: "stateful",
      kind: "StatefulSet",
      container: CRASH,
      reason: "CrashLoopBackOff",
      says: /pod stateful-0 is in a crash loop/,
    },
    { name: "daemon", kind: "DaemonSet", container: CRASH, reason: "CrashLoopBackOff", says: /is in a crash loop/ },
  ];

  it.concurrent.for(BAD)(
    "is caught with its cause, and undone: $name",
    { timeout: TIMEOUT },
    async (bad, { expect }) => {
      const { name, kind, gate, container, volumes, badSpec } = bad;
      const good = workloadOf(name, { kind, gate });
      await rolledOut(good);
      const template = await templateOf(good);
      const appliedAt = Date.now();
      await kube.apply(workloadOf(name, { kind, gate, version: "2", container, volumes, spec: badSpec }));

      const verdict = await verdictOf(serve, name, 2);
      expect(verdict).toMatchObject({ phase: "Failed", reason: expect.stringMatching(bad.says) });
      expect(verdict.rollback, verdict.rollback.message).toMatchObject({ outcome: "RolledBack", from: "2", to: "1" });
      expect(await templateOf(good)).toEqual(template);

      const health = await fetchRun(serve, (await fetchRun(serve, verdict.runId)).status.steps[0].run);
      expect(health.status).toMatchObject({ reason: bad.reason, failure: { pod: expect.stringContaining(name) } });
      if (bad.log) expect(health.status.failure.log).toMatch(bad.log);
      const after = (time: string) => `${Math.round((Date.parse(time) - appliedAt) / 1000)} s`;
      const caughtAt = health.metadata.annotations["podless.dev/ended-at"];
      process.stdout.write(
        `${name}: ${health.status.reason} after ${after(caughtAt)}, undone and healthy after ${after(verdict.time)}\n`,
      );
    },
  );

  it.concurrent(
    "of a Helm release fails before its tests, and one whose test fails is undone too",
    { timeout: TIMEOUT },
    async ({ expect }) => {
      const deployment = workloadOf("tested", { gate: "none", container: running("{{ .Values.script }}") });
      const chart = writeChart(JSON.stringify(deployment), testPod(`command: [sh, -c, "exit {{ .Values.code }}"]`));
      const upgrade = (code: number, script = SERVE) =>
        helm(kube, [
          "upgrade",
          "--install",
          "tested",
          chart,
          "-n",
          "shop",
          "--set",
          `code=${code}`,
          "--set-string",
          `script=${script}`,
        ]);
      await upgrade(0);
      expect(await verdictOf(serve, "tested", 1)).toMatchObject({ phase: "Successful" });

      await upgrade(1);
      expect(await verdictOf(serve, "tested", 2)).toMatchObject({
        reason: expect.stringMatching(/tested-check/),
        rollback: { outcome: "RolledBack", workload: "release/tested", from: "2", to: "1" },
      });
      expect(await verdictOf(serve, "tested", 3)).toMatchObject({ phase: "Successful" });

      // The old pod goes on serving, and the test would pass.
      await upgrade(0, "exit 1");
      expect(await verdictOf(serve, "tested", 4)).toMatchObject({
        reason: expect.stringMatching(/^step "smoke" failed: Deployment shop\/tested .* is in a crash loop/),
        rollback: { outcome: "RolledBack", from: "4", to: "3" },
      });
    },
  );
});

describe("good rollouts", () => {
  const TROUBLES: Record<string, { container?: object; during?: (workload: any) => Promise<unknown> }> = {
    plain: {},
    "no-probe": { container: { readinessProbe: undefined } },
    slow: { container: running(`sleep 45; ${SERVE}`) },
    restarts: { container: running(`echo >> /tmp/runs; [ $(wc -l < /tmp/runs) -ge 3 ] || exit 1; ${SERVE}`) },
    scaled: { during: (workload) => kube.patch(workload, { spec: { replicas: 3 } }) },
  };

  it(
    "are all Healthy, with slow starts, restarts, scale-ups and a drain among them",
    { timeout: TIMEOUT },
    async () => {
      const workloads = Object.entries(TROUBLES).flatMap(([trouble, how]) =>
        ["Deployment", "Deployment", "Deployment", "StatefulSet"].map((kind, index) => ({
          name: `${trouble}-${index}`,
          kind,
          ...how,
        })),
      );
      await Promise.all(workloads.map(({ name, kind }) => kube.apply(workloadOf(name, { kind }))));
      await Promise.all(workloads.map(({ name }) => verdictOf(serve, name, 1)));

      for (const { name, kind, container, during } of workloads)
        await kube.apply(workloadOf(name, { kind, version: "2", container })).then(during);
      const drain = await kube.kubectl([
        "drain",
        "node-2",
        "--pod-selector=version=2",
        "--ignore-daemonsets",
        "--delete-emptydir-data",
      ]);
      await kube.kubectl(["uncordon", "node-2"]);
      expect([drain.code, drain.stdout]).toEqual([0, expect.stringContaining("evicted")]);

      const verdicts = await Promise.all(workloads.map(({ name }) => verdictOf(serve, name, 2)));
      expect(verdicts.filter(({ phase }) => phase !== "Successful")).toEqual([]);
      expect(verdicts).toHaveLength(20);
      await Promise.all(workloads.map(({ name, kind }) => kube.delete(ref("apps/v1", kind, `shop/${name}`))));
    },
  );
});

describe("at a terminal", () => {
  const podless = (...args: string[]) =>
    runCli([...args, "-n", "local"], { env: { KUBECONFIG: kube.kubeconfig.file } });
  const local = (options?: object) => workloadOf("checkout", { namespace: "local", ...options });

  it("health says what runs, and verify undoes a rollout only with --rollback", { timeout: TIMEOUT }, async () => {
    await kube.apply(local());
    const healthy = await podless("health", "deploy/checkout", "--image", BUSYBOX, "--wait");
    expect([healthy.code, healthy.stdout]).toEqual([0, expect.stringContaining("has rolled out revision 1 with")]);
    const absent = await podless("health", "deploy/checkout", "--image", "9.9", "--timeout", "2s");
    expect([absent.code, absent.stdout]).toEqual([
      3,
      expect.stringContaining(`runs ${BUSYBOX}, and not 9.9 (after waiting 2s)`),
    ]);
    const typo = await podless("health", "deploy/chekout", "--wait");
    expect([typo.code, typo.stdout]).toEqual([3, expect.stringContaining('is not found. Did you mean "checkout"?')]);

    await kube.apply(local({ version: "2", container: { image: "NotAnImage!" } }));
    const steps = [{ name: "rolled-out", health: { workload: "deployment/checkout" } }];
    const spec = { steps, onFailure: { rollback: { workload: "deployment/checkout" } } };
    const file = scratchFile("verify.yaml", {
      apiVersion: "podless.dev/v1alpha1",
      kind: "Verification",
      metadata: { name: "checkout" },
      spec,
    });
    const dry = await podless("verify", file);
    expect([dry.code, dry.stdout]).toEqual([
      1,
      expect.stringContaining("would be rolled back from revision 2 to 1. Add --rollback"),
    ]);
    expect((await templateOf(local())).metadata.labels.version).toBe("2");

    const real = await podless("verify", file, "--rollback", "-o", "json");
    expect([real.code, JSON.parse(real.stdout).status.rollback]).toMatchObject([
      1,
      { outcome: "RolledBack", from: "2", to: "1" },
    ]);
    await eventually(
      async () => expect((await kube.list("v1", "Event", "local")).map(({ reason }) => reason)).toContain("RolledBack"),
      PATIENCE,
    );
  });
});
