import { join } from "node:path";
import { expect, it } from "vitest";
import { ANALYSIS_TEMPLATES, SECRETS } from "../../../shared/kubernetes/resources.ts";
import { loadConfig } from "../../../shared/manifests/config-file.ts";
import { keyOf } from "../../../shared/kinds/run.ts";
import { STEP_TYPES } from "../../../shared/kinds/verification/spec.ts";
import { HOUR } from "../../../shared/base/time.ts";
import { ROOT } from "../../lab/folders.ts";
import { B, syncedAt } from "../stage-health/objects.ts";
import { jobHook } from "./objects.ts";
import { errorRate, world } from "./world.ts";

const { staging } = loadConfig(join(ROOT, "examples/verification/podless.yaml")).config.clusters;

it.each([
  { dryRun: false, errors: 0, verdict: "Successful: 5 steps passed" },
  { dryRun: true, errors: 0, verdict: 'Inconclusive: step "survives"' },
  { dryRun: false, errors: 1, verdict: 'Failed: step "errors"' },
])("the example's three triggers run, and its Verification ends as $verdict", async ({ dryRun, errors, verdict }) => {
  const settings = { ...staging, chaos: { ...staging!.chaos, dryRun } };
  const { cluster, release, install, editApplication, editStage, tick, verifications } = world({
    settings,
    start: Date.parse("2030-01-01T01:00:00Z"),
  });
  cluster.remove(ANALYSIS_TEMPLATES, errorRate().metadata);
  // Kargo has rendered the Freight's commit to a stage branch, and Argo CD stores no Helm release.
  const healthChecks = [{ uses: "argocd-update", config: { apps: [{ name: "checkout", desiredRevisions: [B] }] } }];
  editStage({ lastPromotion: { status: { healthChecks } } });
  editApplication(syncedAt(B));
  cluster.remove(SECRETS, cluster.all(SECRETS)[0].metadata);
  install({ name: "cart", hooks: [jobHook("cart-smoke")] });
  release.errors = errors;
  await tick(HOUR);

  const { checkout, cart, nightly } = Object.fromEntries(
    verifications().map((run) => [keyOf(run.id).name, run.status]),
  );
  expect(`${checkout.phase}: ${checkout.message}`).toContain(verdict);
  expect(new Set(checkout.steps.map(({ type }: any) => type))).toEqual(new Set(STEP_TYPES));
  expect([cart.phase, nightly.phase]).toEqual(["Successful", "Successful"]);
});
