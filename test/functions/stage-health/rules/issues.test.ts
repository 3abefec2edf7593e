import { describe, expect, it } from "vitest";
import {
  applicationTarget,
  assessHealth,
  readApplication,
  stageTarget,
} from "../../../../functions/stage-health/index.ts";
import { SECOND } from "../../../../shared/base/time.ts";
import { readStage } from "../../../../shared/kargo/stage.ts";
import { A, B, legacyStage, stage } from "../objects.ts";
import { PlayedArgoCD, type Commit } from "../played-argo-cd.ts";

const C = "c".repeat(40);
const FIRST = { id: A, image: "example.com/web:1.0" };
const SECOND_RELEASE = { id: B, image: "example.com/web:2.0" };

/** An Application that has been healthy at A for a minute. */
function running() {
  let now = Date.parse("2026-03-01T10:00:00Z");
  const argo = new PlayedArgoCD(FIRST, () => now);
  const later = () => {
    now += 60 * SECOND;
    return argo;
  };
  const deploy = (commit: Commit) => {
    later().push(commit).refresh().sync().refresh();
    later().finishRollout();
  };
  const read = () => readApplication(argo.object);
  later();
  return {
    argo,
    status: argo.object.status,
    later,
    deploy,
    judged: (revision?: string, spec = {}) =>
      assessHealth(applicationTarget({ app: "web", revision, ...spec }, "argocd"), read),
    judgedStage: (object: object) => assessHealth(stageTarget(readStage(object), { stage: "test" }, "argocd"), read),
  };
}

describe("a sync that ends in the same second as the comparison before it", () => {
  const STALE = /^Unknown: .* has not had its health assessed since its last sync/;

  it.each([B, undefined])("does not lend the old health to the revision %s, even where drift is allowed", (wanted) => {
    const { argo, judged } = running();
    argo
      .push({ ...SECOND_RELEASE, broken: true })
      .refresh()
      .sync();
    expect(judged(wanted).message).toMatch(STALE);
    expect(judged(wanted, { allowDrift: true }).message).toMatch(STALE);
  });

  it.each([A, B, undefined])("does not pass %s while Synced is still about the commit before", (wanted) => {
    const { argo, judged } = running();
    argo
      .refresh()
      .push({ ...SECOND_RELEASE, broken: true })
      .sync();
    expect(judged(wanted).message).toMatch(STALE);
  });

  it("does not pass while Synced is still about the Helm values before", () => {
    const { argo, judged } = running();
    argo.refresh().object.spec.source.helm = { values: "tag: 2.0" };
    argo.sync({ ...SECOND_RELEASE, id: A });
    expect(judged(A).message).toMatch(STALE);
  });

  it("is believed once it is Synced with what was synced", () => {
    const { argo, judged } = running();
    argo
      .push({ ...FIRST, id: B })
      .refresh()
      .sync()
      .refresh();
    expect(judged(B).reason).toBe("Healthy");
  });

  it("does not take a comparison that saw the cluster too early for a later commit", () => {
    const { argo, judged, status } = running();
    argo.sync({ ...SECOND_RELEASE, broken: true });
    status.reconciledAt = status.operationState.finishedAt.replace(":00Z", ":01Z");
    expect(judged(B).health?.status).toBe("Unknown");
  });
});

describe("drift", () => {
  it.each([undefined, { id: "", image: "example.com/web:0.9" }])("of a Deployment, to %j, is Unknown", (live) => {
    const { argo, deploy, judged, judgedStage } = running();
    deploy(SECOND_RELEASE);
    argo.live = live;
    argo.compare();
    for (const { message } of [judged(), judged(B), judgedStage(stage("test", { revision: B }))])
      expect(message).toMatch(/^Unknown: .* has a workload that is OutOfSync: Deployment "web"$/);
  });

  it("of a Deployment is only a warning where the request or the Application allows it", () => {
    const { argo, deploy, judged, judgedStage } = running();
    deploy(SECOND_RELEASE);
    argo.live = FIRST;
    argo.compare();
    const warned = /^Healthy: .*warning: .* is OutOfSync: Deployment "web"/;
    expect(judged(B, { allowDrift: true }).message).toMatch(warned);
    argo.object.metadata.annotations = { "podless.dev/allow-drift": "true" };
    expect(judgedStage(stage("test", { revision: B })).message).toMatch(warned);
  });

  it("of anything else is a warning", () => {
    const { argo, deploy, judged } = running();
    deploy(SECOND_RELEASE);
    expect(judged(B).warnings).toBeUndefined();
    argo.configMap = "OutOfSync";
    argo.compare();
    expect(judged(B)).toMatchObject({
      reason: "Healthy",
      warnings: ['Application "web" in namespace "argocd" is OutOfSync: ConfigMap "settings"'],
    });
  });

  it.each([true, false])("passes with a leftover resource after a self-heal (history kept: %s)", (kept) => {
    const { argo, status, judged } = running();
    argo.configMap = "leftover";
    argo.sync(FIRST, { selfHeal: true }).refresh();
    if (!kept) status.history = [];
    expect(judged(A).reason).toBe("Healthy");
  });
});

describe("a revision that Argo CD no longer compares with", () => {
  it.each([
    ["an unrelated commit", { ...FIRST, id: B }],
    ["a commit that is not yet synced", SECOND_RELEASE],
  ])("still passes after %s", (_, commit) => {
    const { argo, judged, judgedStage } = running();
    argo.push(commit).refresh();
    expect(judged(A.slice(0, 7))).toMatchObject({ reason: "Healthy", applications: [{ wanted: [A], actual: [A] }] });
    expect(judgedStage(stage("test")).reason).toBe("Healthy");
  });

  it("does not pass once its Deployment is gone", () => {
    const { argo, judged } = running();
    argo.live = undefined;
    argo.push(SECOND_RELEASE).refresh();
    expect(judged(A).message).toMatch(/^Unknown: .*Deployment "web"$/);
  });

  it("passes after a rollback to it, which supersedes the other", () => {
    const { argo, deploy, later, judged } = running();
    deploy(SECOND_RELEASE);
    argo.sync(FIRST).refresh();
    later().finishRollout();
    expect(judged(A).reason).toBe("Healthy");
    expect(judged(B)).toMatchObject({ reason: "Superseded", health: { status: "Unknown" } });
  });

  it.each([{}, { broken: true }, { invalid: true }])("is superseded, whatever becomes of the next (%j)", (fate) => {
    const { deploy, judged } = running();
    deploy({ ...SECOND_RELEASE, ...fate });
    expect(judged(A).message).toMatch(/^Unknown: .* has synced b+ since, so a+ is superseded$/);
  });

  it("is superseded by a partial sync of another", () => {
    const { argo, later, judged } = running();
    argo.push(SECOND_RELEASE).sync(SECOND_RELEASE, { selfHeal: true }).refresh();
    later().finishRollout();
    expect(judged(A).reason).toBe("Superseded");
  });

  it("is not failed if Argo CD skipped it", () => {
    const { deploy, judged } = running();
    deploy({ ...SECOND_RELEASE, id: C, invalid: true });
    expect(judged(B)).toMatchObject({ reason: "AwaitingRevision", health: { status: "Unknown" } });
  });

  it("makes a Stage Unhealthy if something else has replaced it", () => {
    const { deploy, judgedStage } = running();
    deploy(SECOND_RELEASE);
    expect(judgedStage(stage("test")).message).toMatch(/^Unhealthy: .* is at b+, not a+$/);
  });
});

describe("a tag", () => {
  it("of Git passes once the source that names it has been synced", () => {
    const { argo, deploy, judged } = running();
    argo.object.spec.source.targetRevision = "v2.0.0";
    expect(judged("v2.0.0").reason).toBe("AwaitingRevision");
    argo.push(SECOND_RELEASE).refresh();
    expect(judged("v2.0.0").reason).toBe("Progressing");
    deploy(SECOND_RELEASE);
    expect(judged("v2.0.0").reason).toBe("Healthy");
  });

  it.each(["main", "latest"])("such as %s names no release", (name) => {
    const { argo, deploy, judged } = running();
    argo.object.spec.source.targetRevision = "main";
    deploy({ id: B, image: "web:latest" });
    expect(judged(name).reason).toBe("AwaitingRevision");
  });

  it.each([
    ["2.0", "Healthy"],
    ["web:2.0", "Healthy"],
    ["example.com:5000/web:2.0", "Healthy"],
    ["sha256:12ab", "Healthy"],
    ["eb:2.0", "AwaitingRevision"],
    ["5000", "AwaitingRevision"],
    ["1.0", "AwaitingRevision"],
  ])("of an image, %s, is %s while a Pod of the old image lingers", (name, reason) => {
    const { deploy, status, judged } = running();
    deploy({ id: B, image: "example.com:5000/web:2.0@sha256:12ab" });
    status.summary.images.push(FIRST.image);
    expect(judged(name).reason).toBe(reason);
  });

  it("of an image is not taken for the version of a chart", () => {
    const { argo, deploy, judged } = running();
    argo.object.spec.source.chart = "web";
    deploy({ id: "1.9.0", image: "web:2.0.0" });
    expect([judged("2.0.0").reason, judged("web:2.0.0").reason]).toEqual(["AwaitingRevision", "Healthy"]);
  });
});

describe("a failed sync", () => {
  function reverted() {
    const it = running();
    it.deploy({ ...SECOND_RELEASE, invalid: true });
    expect(it.judged().reason).toBe("Unhealthy");
    it.later()
      .push({ ...FIRST, id: C })
      .refresh();
    return it;
  }

  it("counts only against its own revision once that is reverted", () => {
    const { judged } = reverted();
    expect([undefined, A, B, C].map((revision) => judged(revision).reason)).toEqual([
      "Healthy",
      "Healthy",
      "Unhealthy",
      "Healthy",
    ]);
  });

  it("stands if its PostSync hook failed, since what is Synced is then what that hook tested", () => {
    const { status, judged } = reverted();
    status.operationState.syncResult.resources = [
      { group: "apps", kind: "Deployment", name: "web", status: "Synced" },
      { group: "batch", kind: "Job", name: "smoke", hookType: "PostSync", hookPhase: "Failed" },
    ];
    expect([judged().reason, judged(C).reason]).toEqual(["Unhealthy", "Unhealthy"]);
  });
});

describe("an Application with a source hydrator", () => {
  const DRY = "d".repeat(40);

  function hydrated(sourceHydrator: object) {
    const it = running();
    const { source, ...spec } = it.argo.object.spec;
    it.argo.object.spec = { ...spec, sourceHydrator: { drySource: source, syncSource: { targetBranch: "prod" } } };
    it.status.sourceHydrator = sourceHydrator;
    return it;
  }

  it.each([A, DRY])("is judged by the commit %s", (revision) => {
    const { judged, judgedStage } = hydrated({ lastSuccessfulOperation: { drySHA: DRY, hydratedSHA: A } });
    expect(judged(revision.slice(0, 7)).reason).toBe("Healthy");
    expect(judgedStage(stage("test", { revision })).reason).toBe("Healthy");
    expect(judgedStage(legacyStage("test", { revision })).reason).toBe("Healthy");
  });

  it.each([
    [{ phase: "Hydrating" }, "Progressing"],
    [{ phase: "Failed", message: "no such path" }, "Unhealthy"],
    [{ phase: "Hydrated", hydratedSHA: B }, "AwaitingRevision"],
  ])("does not pass a dry commit at %j", (operation, reason) => {
    const { judged } = hydrated({
      lastSuccessfulOperation: { drySHA: C, hydratedSHA: A },
      currentOperation: { drySHA: DRY, ...operation },
    });
    expect(judged(DRY).reason).toBe(reason);
  });
});
