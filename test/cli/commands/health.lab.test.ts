import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { parseAllDocuments } from "yaml";
import { APPLICATION_CRD, LEGACY_STAGE_CRD, STAGE_CRD } from "../../functions/stage-health/crds.ts";
import { A, application, B, legacyStage, stage, syncedAt } from "../../functions/stage-health/objects.ts";
import { runCli, startCli } from "../../lab/cli.ts";
import { eventsIn } from "../../lab/events.ts";
import { eventually } from "../../lab/eventually.ts";
import { ROOT, scratchFile } from "../../lab/folders.ts";
import { startKubernetes, type Kubernetes } from "../../lab/kubernetes.ts";
import { lacks } from "../../lab/programs.ts";

describe("saved objects", () => {
  const saved = (items: object[], ...args: string[]) =>
    runCli(["health", "-f", "-", ...args], { input: JSON.stringify({ kind: "List", items }) });

  it("are shown with each Application's health, wanted and actual revision, and what is wrong", async () => {
    const { code, stdout } = await runCli(["health", "-f", join(ROOT, "examples/stage-health/saved.yaml")]);
    expect(code).toBe(1);
    expect(stdout).toMatch(/^argocd\/checkout +Healthy +Healthy +Synced +9fceb02 +9fceb02$/m);
    expect(stdout).toMatch(/^argocd\/cart +Unhealthy +Healthy +Synced +1\.4\.2 +1\.4\.1$/m);
    expect(stdout).toContain('"cart" in namespace "argocd" is at 1.4.1, not 1.4.2');
  });

  it("are all judged, and a Stage that has no health says why and exits 3", async () => {
    const { code, stdout } = await saved([stage("a"), { ...stage("b"), status: {} }, application("web")], "-o", "json");
    const [a, b] = JSON.parse(stdout).items;
    expect([code, a.status.health.status, b.status.health]).toEqual([3, "Healthy", undefined]);
    expect(b.status.message).toMatch(/nothing has been promoted/);
  });

  it("cannot drive the terminal", async () => {
    const health = { status: "Degraded", message: "\u001b[2Jbroken\nSuccessful" };
    const { stdout } = await saved([application("web", A, { health })], "--app", "web");
    expect(stdout).toMatch(/is Degraded: broken Successful\n$/);
  });

  it.each([
    [[stage("test")], ["tset"], /there is no Stage "tset".*Did you mean "test"/],
    [[stage("test"), application("web"), application("web", B)], [], /<stdin>:1:\d+ .*another Application "web"/],
    [[stage("test"), application("web", A, { sync: { revision: [A] } })], [], /status.sync.revision: must be text/],
    [[application("web")], ["--app", "web@"], /no revision after/],
    [[application("web")], ["--app", "cart", "--app", "web"], /only once/],
    [[stage("test"), application("web")], ["--revision", B, "--revision", A], /only once/],
  ])("are refused with the cause (%#)", async (items, args, cause) => {
    expect(await saved(items, ...args)).toMatchObject({ code: 2, stderr: expect.stringMatching(cause) });
  });
});

describe.skipIf(lacks("kubernetes"))("with only the generated RBAC", () => {
  const config = scratchFile("podless.yaml", {
    clusters: { prod: { eks: { name: "prod" }, namespaces: ["shop"], stageHealth: {} } },
  });
  let kube: Kubernetes;
  let flags: string[];

  beforeAll(async () => {
    kube = await startKubernetes({ namespaces: ["shop", "argocd"], crds: [APPLICATION_CRD] });
    const { stdout } = await runCli(["manifests", "prod", "--only", "rbac", "--config", config]);
    await kube.apply(parseAllDocuments(stdout).flatMap((document) => document.toJS() ?? []));
    const { file } = kube.kubeconfigFor("podless", ["podless:podless:stage-health"]);
    const local = scratchFile("podless.yaml", {
      clusters: { prod: { kubeconfig: { file }, namespaces: ["shop"], stageHealth: {} } },
    });
    flags = ["--config", local];
  });
  afterAll(() => kube.stop());

  it("a missing CRD gives Unknown with the cause", async () => {
    const { code, stdout } = await runCli(["health", "test", ...flags]);
    expect([code, stdout]).toEqual([3, expect.stringMatching(/Unknown: .*Is its CRD installed/)]);
  });

  it("a wait for an Application outlasts the revision before", async () => {
    const app = await kube.apply(application("solo"));
    const waiting = startCli(["health", "--app", `solo@${B.slice(0, 8)}`, "--wait", ...flags]);
    await waiting.printed(/is at a+, not b+/);
    await kube.patch(app, { status: syncedAt(B) });
    expect(await waiting.exited).toMatchObject({ code: 0, stdout: expect.stringMatching(/bbbbbbb +bbbbbbb/) });
  });

  it.each([
    ["legacy", LEGACY_STAGE_CRD, legacyStage],
    ["current", STAGE_CRD, stage],
  ])("a change to the Application of a %s Stage changes the verdict, with one event", async (name, crd, make) => {
    await kube.installCrds(crd);
    const app = await kube.apply(application(name));
    const { status, ...fresh } = make(name, { app: name });
    await eventually(() => kube.apply(fresh));
    await kube.patchStatus(fresh, status);
    const server = startCli(["serve", "--port", "0", ...flags]);
    const events = () => eventsIn(server.output.stdout).map((event) => event["detail-type"]);
    const annotated = (health: string) =>
      server.until(async () => (await kube.get(fresh)).metadata.annotations?.["podless.dev/health"] === health);

    await annotated("Healthy");
    await kube.patch(app, { status: { health: { status: "Degraded" } } });
    await annotated("Unhealthy");
    expect(await runCli(["health", name, ...flags])).toMatchObject({ code: 1 });
    expect((await kube.get(fresh)).status.health).toBeUndefined();
    await kube.delete(fresh);
    await server.printed(/StageHealth Inconclusive/);
    await server.stop("SIGTERM");

    expect(events()).toEqual(["StageHealth Healthy", "StageHealth Unhealthy", "StageHealth Inconclusive"]);
    expect(await kube.calls({ forbiddenByRbac: true })).toEqual([]);
  });
});

it.each(["--cluster", "--context", "-n"])("refuses %s twice, since only the last would be judged", async (flag) => {
  const { code, stderr } = await runCli(["health", "test", flag, "east", flag, "west"]);
  expect({ code, stderr }).toEqual({ code: 2, stderr: expect.stringContaining("only once") });
});
