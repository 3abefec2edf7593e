import { readFileSync } from "node:fs";
import { join } from "node:path";
import { eventually } from "../../lab/eventually.ts";
import { ROOT } from "../../lab/folders.ts";
import { type Kubernetes, ref } from "../../lab/kubernetes.ts";
import { standInCrd } from "../../lab/upstream.ts";

/** The manual's expression for a HelmRelease that waits for another's tests. */
export const READY_EXPR = /readyExpr: >-\n(.*?)```/s.exec(
  readFileSync(join(ROOT, "docs/reference/helm-tests.md"), "utf8"),
)![1]!;

/** Gives a function that evaluates `READY_EXPR` on any HelmRelease, with the API server's CEL. */
export async function readyExprGate(kube: Kubernetes) {
  const admission = "admissionregistration.k8s.io/v1";
  const resourceRules = [{ apiGroups: ["example.dev"], apiVersions: ["*"], operations: ["CREATE"], resources: ["*"] }];
  const validations = [{ expression: READY_EXPR.replaceAll("dep.", "dyn(object).spec."), message: "closed" }];
  await kube.installCrds(standInCrd({ apiVersion: "example.dev/v1", kind: "Gate", status: false }));
  await kube.apply([
    {
      ...ref(admission, "ValidatingAdmissionPolicy", "gate"),
      spec: { matchConstraints: { resourceRules }, validations },
    },
    {
      ...ref(admission, "ValidatingAdmissionPolicyBinding", "gate"),
      spec: { policyName: "gate", validationActions: ["Deny"] },
    },
  ]);

  /** "open", "closed", or what went wrong in the expression. */
  async function gate(helmRelease: object): Promise<string> {
    const object = { ...ref("example.dev/v1", "Gate", "default/gate"), spec: helmRelease };
    const { status, body } = await kube.request(
      "POST",
      "/apis/example.dev/v1/namespaces/default/gates?dryRun=All",
      object,
    );
    return status === 201 ? "open" : body.message.split("denied request: ")[1];
  }

  await eventually(async () => (await gate({})) !== "open");
  return gate;
}
