import { describe, expect, it } from "vitest";
import { workloadOf } from "../../../shared/right-sizing/workload.ts";

const PLAIN = { ci: false, identityLabels: [] };
const pod = (labels: Record<string, string> = {}, owner?: string) => {
  const [kind = "", name = ""] = owner?.split("/") ?? [];
  return { namespace: "shop", name: "unit", labels, controller: owner ? { kind, name } : undefined };
};

describe("a pod's workload", () => {
  it.each([
    ["ReplicaSet/checkout-5d8f7c9b6d", "shop/Deployment/checkout"],
    ["ReplicaSet/checkout-v2-c4b8f", "shop/Deployment/checkout-v2"],
    ["ReplicaSet/checkout-green", "shop/ReplicaSet/checkout-green"],
    ["Rollout/checkout", "shop/Deployment/checkout"],
    ["StatefulSet/db-12345", "shop/StatefulSet/db-12345"],
    ["DaemonSet/logs", "shop/DaemonSet/logs"],
    ["Job/nightly-29012345", "shop/CronJob/nightly"],
    ["Job/migrate-42", "shop/Job/migrate-42"],
    ["Node/node-1", undefined],
    [undefined, undefined],
  ])("under %s is %s", (owner, key) => {
    expect(workloadOf(pod({}, owner), PLAIN)?.key).toBe(key);
  });

  it("is told by the configured labels where it has them all, and else by its owner", () => {
    const rules = { ci: false, identityLabels: ["app", "tier"] };
    expect(workloadOf(pod({ app: "a", tier: "b" }, "Job/x"), rules)?.key).toBe("shop/Labels/a,b");
    expect(workloadOf(pod({ app: "a", tier: "" }, "Job/x"), rules)?.key).toBe("shop/Job/x");
  });

  const metadata = Object.fromEntries(
    Object.entries({ org: "o", repo: "r", branch: "b", target: "e2e" }).map(([name, value]) => [
      `ci.openshift.io/metadata.${name}`,
      value,
    ]),
  );
  const prow = {
    "created-by-prow": "true",
    "prow.k8s.io/refs.org": "o",
    "prow.k8s.io/refs.repo": "r",
    "prow.k8s.io/refs.base_ref": "b",
  };
  const job = (type: string, name: string) => ({ "prow.k8s.io/type": type, "prow.k8s.io/job": name });

  it.each([
    ["a step", { ...metadata, "ci.openshift.io/metadata.step": "s" }, "o/r/b//e2e/s/unit"],
    ["a variant", { ...metadata, "ci.openshift.io/metadata.variant": "v" }, "o/r/b/v/e2e//unit"],
    ["a build", { ...metadata, "openshift.io/build.name": "src" }, "o/r/b////unit"],
    ["a release", { ...metadata, "ci.openshift.io/release": "latest" }, "o/r/b////unit"],
    ["an RPM repository", { ...metadata, app: "rpm-repo" }, "o/r/b////"],
    ["a presubmit", { ...prow, "prow.k8s.io/context": "lint" }, "o/r/b//lint//"],
    ["a job with both sets of labels", { ...prow, "prow.k8s.io/refs.org": "x", ...metadata }, "o/r/b//e2e//"],
    ["a postsubmit", { ...prow, ...job("postsubmit", "branch-ci-o-r-b-images") }, "o/r/b//images//"],
    ["a job whose name was cut short", { ...prow, ...job("batch", "pull-ci-o-r") }, "o/r/b////"],
    ["a periodic with no repository", { "created-by-prow": "true", ...job("periodic", "sweep") }, "////sweep//"],
  ])("in CI, for %s, is the same in every namespace", (_, labels, key) => {
    expect(workloadOf(pod(labels), { ci: true, identityLabels: [] })?.key).toBe(`-/CI/${key}`);
  });

  it("cannot be claimed from another namespace by CI's labels, without the ci profile", () => {
    expect(workloadOf(pod(metadata, "Job/x"), PLAIN)?.key).toBe("shop/Job/x");
  });
});
