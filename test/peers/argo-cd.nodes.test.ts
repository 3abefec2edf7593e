import { setTimeout as sleep } from "node:timers/promises";
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from "vitest";
import { applicationTarget, assessHealth, readApplication } from "../../functions/stage-health/index.ts";
import { isVerdict } from "../../shared/kinds/run.ts";
import { start } from "../lab/child.ts";
import { eventually } from "../lab/eventually.ts";
import { programPath } from "../lab/programs.ts";
import { startCluster, type Cluster } from "../nodes/cluster.ts";
import { applicationOf, ARGO_CD_CRDS, deploymentOf, startArgoCD } from "./argo-cd.ts";
import { startGitServer, type GitServer } from "./git-server.ts";
import { MODES, startServe, type Serve } from "./serve.ts";

const config = { clusters: { lab: { namespaces: ["shop"], stageHealth: {} } } };

let kube: Cluster;
let git: GitServer;
let argo: Awaited<ReturnType<typeof startArgoCD>>;
let serve: Serve;

beforeAll(async () => {
  [kube, git] = await Promise.all([
    startCluster({ namespaces: ["shop", "argocd"], crds: ARGO_CD_CRDS }),
    startGitServer(),
  ]);
  argo = await startArgoCD(kube);
});
afterAll(() => Promise.all([argo.stop(), git.stop(), kube.stop()]));

/** Starts a run through the API, and gives a way to read its status. */
async function request(spec: { app: string; revision?: string; wait?: string; allowDrift?: boolean }) {
  const manifest = { apiVersion: "podless.dev/v1alpha1", kind: "StageHealth", metadata: { name: spec.app }, spec };
  const response = await fetch(`${serve.url}/v1/runs/lab/shop/StageHealth`, {
    method: "POST",
    headers: { "content-type": "application/json" },
    body: JSON.stringify(manifest),
  });
  const { id, ...created }: any = await response.json();
  expect(response.status, JSON.stringify(created)).toBe(201);
  const status = async () => ((await (await fetch(`${serve.url}/v1/runs/${id}`)).json()) as any).status;
  const until = (check: (status: any) => boolean) =>
    argo.controller.until(async () => {
      const seen = await status();
      expect(isVerdict(seen.phase) || check(seen), `${spec.app}: ${seen.message}`).toBe(true);
      return seen;
    });
  return { until, verdict: () => until(() => false) };
}

/** Gives a function that returns every version of every Application from now on. */
async function recordWrites() {
  const path = "/apis/argoproj.io/v1alpha1/namespaces/argocd/applications?watch=1&timeoutSeconds=3600";
  const watch = start(await programPath("kubectl"), ["get", "--raw", path, `--kubeconfig=${kube.kubeconfig.file}`]);
  onTestFinished(async () => {
    await watch.stop();
  });
  return () =>
    watch.output.stdout
      .split("\n")
      .slice(0, -1)
      .map((line) => JSON.parse(line).object);
}

/** A write as an idle machine would have made it, where a sync ends in the same second as the comparison before it. */
function withinOneSecond(write: any) {
  const { reconciledAt, operationState } = write.status ?? {};
  if (!(reconciledAt < operationState?.finishedAt)) return write;
  return { ...write, status: { ...write.status, reconciledAt: operationState.finishedAt } };
}

/** An Application with a repository of its own, whose first commit is running. */
async function deployed(name: string, syncPolicy: object = { automated: {} }, files = {}) {
  const repository = await git.repository(name);
  const good = deploymentOf(name, "1");
  const first = await repository.commit({ "deploy/workload.json": good, ...files });
  const object = await kube.apply(applicationOf(name, { repoURL: repository.url }, syncPolicy));
  const refresh = () => kube.patch(object, { metadata: { annotations: { "argocd.argoproj.io/refresh": "normal" } } });
  const reaches = (status: object) =>
    argo.controller.until(async () => expect((await kube.get(object)).status).toMatchObject(status));
  const app = {
    name,
    object,
    repository,
    good,
    first,
    refresh,
    reaches,
    commit: (workload: object) => repository.commit({ "deploy/workload.json": workload }),
    sync: (revision: string) => kube.patch(object, { operation: { sync: { revision } } }),
    runs: (revision: string) =>
      reaches({
        operationState: { phase: "Succeeded", syncResult: { revision } },
        sync: { status: "Synced", revision },
        health: { status: "Healthy" },
      }),
    judged: async (revision?: string, spec = {}) => (await request({ app: name, revision, ...spec })).verdict(),
  };
  if (!("automated" in syncPolicy)) await app.sync(first);
  await app.runs(first);
  return app;
}

describe.each(MODES)("beside Argo CD, by %s", (mode) => {
  beforeAll(async () => {
    serve = await startServe(kube, { config, mode });
  });
  afterAll(async () => {
    const refusals = await serve.refusals();
    await serve.stop();
    expect(refusals).toEqual([]);
  });

  // Only a watch has podless read the Application in the moment after a sync. A poll would seldom meet it.
  const [applications, rounds] = mode === "watch" ? [5, 10] : [2, 1];

  it(`none of ${applications * rounds} revisions that never start passes`, { timeout: 1_800_000 }, async () => {
    const writes = await recordWrites();
    const broken: { app: string; revision: string }[] = [];
    const verdicts = await Promise.all(
      Array.from({ length: applications }, async (_, index) => {
        const automated = index === 0;
        const app = await deployed(`broken-${mode}-${index}`, automated ? { automated: {} } : {});
        const seen = [];
        for (let round = 0; round < rounds; round++) {
          const revision = await app.commit(deploymentOf(app.name, `broken-${round}`, { broken: true }));
          broken.push({ app: app.name, revision });
          const run = await request({ app: app.name, revision, wait: "10m" });
          await run.until(({ phase }) => phase === "Running");
          await app.refresh();
          if (!automated) {
            await app.reaches({ sync: { revision } });
            // Stale health is hardest to tell when the comparison and the sync fall in one second.
            await sleep(1000 - (Date.now() % 1000));
            await Promise.all([app.refresh(), app.sync(revision)]);
          }
          await app.reaches({
            operationState: { phase: "Succeeded" },
            sync: { status: "Synced", revision },
            health: { status: "Progressing" },
          });
          await run.until(({ message }) => message.includes("is Progressing"));
          // The revert makes it Healthy again, so that the next revision too has an old health to borrow.
          const reverted = await app.commit(app.good);
          await (automated ? app.refresh() : app.sync(reverted));
          await app.runs(reverted);
          const { phase, reason } = await run.verdict();
          seen.push(`${phase}: ${reason}`);
        }
        return seen;
      }),
    );
    expect(verdicts.flat().filter((verdict) => verdict !== "Inconclusive: Superseded")).toEqual([]);
    expect(verdicts.flat()).toHaveLength(applications * rounds);

    // On a busy machine podless may miss the one write that matters, so the rules are also shown every write.
    const all = writes().flatMap((write) => [write, withinOneSecond(write)]);
    for (const spec of broken) {
      const versions = all.filter(({ metadata }) => metadata.name === spec.app);
      const target = applicationTarget(spec, "argocd");
      const reasons = versions.map((version) => assessHealth(target, () => readApplication(version)).reason);
      expect(reasons).toContain("Progressing");
      expect(versions[reasons.indexOf("Healthy")]).toBeUndefined();
    }
  });

  it("a good revision passes once its Pod is ready, also by its Git tag and its image's tag", async () => {
    const app = await deployed(`good-${mode}`);
    const revision = await app.commit(deploymentOf(app.name, "2"));
    await app.repository.git("tag", "v2.0.0");
    const waiting = serve.cli(
      "health",
      "--app",
      `${app.name}@${revision.slice(0, 7)}`,
      "--wait",
      "--cluster=lab",
      "-n",
      "shop",
    );
    await app.refresh();
    expect(await waiting).toMatchObject({ code: 0 });
    expect((await kube.get(app.good)).status).toMatchObject({ replicas: 1, updatedReplicas: 1, readyReplicas: 1 });
    expect((await kube.get(app.good)).spec.template.metadata.labels.version).toBe("2");

    expect((await app.judged("v2.0.0")).reason).toBe("AwaitingRevision");
    await kube.patch(app.object, { spec: { source: { targetRevision: "v2.0.0" } } });
    expect((await app.judged("v2.0.0", { wait: "2m" })).phase).toBe("Successful");
    expect((await app.judged("busybox:1", { wait: "2m" })).phase).toBe("Successful");
  });
});

describe("beside Argo CD", () => {
  const settings = (name: string) => ({ apiVersion: "v1", kind: "ConfigMap", metadata: { name, namespace: "shop" } });
  const HEALTHY = { health: { status: "Healthy" } };

  beforeAll(async () => {
    serve = await startServe(kube, { config });
  });
  afterAll(() => serve.stop());

  it("a deleted Deployment is Unknown though the Application is Healthy, unless drift is allowed", async () => {
    const app = await deployed("deleted", { automated: {} }, { "deploy/settings.json": settings("deleted") });
    await kube.delete(app.good);
    await app.reaches({ ...HEALTHY, sync: { status: "OutOfSync" } });
    expect((await app.judged(app.first)).message).toMatch(/^Unknown: .*Deployment "deleted"/);
    await eventually(async () => {
      await app.refresh();
      expect((await app.judged(app.first, { allowDrift: true })).message).toMatch(/^Healthy: .*warning/);
    });
  });

  it("a revision is judged by what was synced, through later commits and a rollback", async () => {
    const app = await deployed("manual", {});
    const reasons = (...revisions: string[]) =>
      Promise.all(revisions.map(async (revision) => (await app.judged(revision)).reason));
    const unrelated = await app.repository.commit({ "other.json": {} });
    await app.refresh();
    await app.reaches({ sync: { status: "Synced", revision: unrelated } });
    await eventually(async () => expect(await reasons(app.first, unrelated)).toEqual(["Healthy", "Healthy"]));

    const skipped = await app.commit(deploymentOf(app.name, "2"));
    const next = await app.commit(deploymentOf(app.name, "3"));
    await app.refresh();
    await app.reaches({ sync: { status: "OutOfSync", revision: next } });
    expect(await reasons(app.first, next)).toEqual(["Healthy", "Progressing"]);

    await app.sync(next);
    await app.runs(next);
    expect(await reasons(app.first, skipped, next)).toEqual(["Superseded", "AwaitingRevision", "Healthy"]);

    await app.sync(app.first);
    await app.reaches({ operationState: { phase: "Succeeded", syncResult: { revision: app.first } } });
    await eventually(async () => {
      await app.refresh();
      expect(await reasons(app.first, next)).toEqual(["Healthy", "Superseded"]);
    });
  });

  it("a failed sync stops counting once its commit is reverted", async () => {
    const app = await deployed("reverted", { automated: {}, retry: { limit: 1, backoff: { duration: "1s" } } });
    const invalid = await app.commit(deploymentOf(app.name, "1", { replicas: -1 }));
    await app.refresh();
    await app.reaches({ operationState: { phase: "Failed" } });
    await eventually(async () => expect((await app.judged()).phase).toBe("Failed"));
    const revision = await app.commit(app.good);
    await eventually(async () => {
      await app.refresh();
      expect((await app.judged(revision)).phase).toBe("Successful");
    });
    await app.reaches({ operationState: { phase: "Failed" } });
    expect((await app.judged(invalid)).phase).toBe("Failed");
  });

  it("a leftover resource and a self-heal leave a revision Healthy, with a warning", async () => {
    const app = await deployed("healed", { automated: { selfHeal: true } }, { "deploy/old.json": settings("old") });
    await app.repository.git("rm", "deploy/old.json");
    const revision = await app.commit(deploymentOf(app.name, "2"));
    await app.refresh();
    await app.reaches({ ...HEALTHY, operationState: { phase: "Succeeded", syncResult: { revision } } });
    await kube.patch(app.good, { spec: { replicas: 0 } });
    const partial = { sync: { resources: expect.arrayContaining([expect.objectContaining({ kind: "Deployment" })]) } };
    await app.reaches({ operationState: { phase: "Succeeded", operation: partial } });
    expect((await app.judged(revision, { wait: "1m" })).message).toMatch(/^Healthy: .*OutOfSync: ConfigMap "old"/);
  });
});
