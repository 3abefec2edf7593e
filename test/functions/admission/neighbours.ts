// Other teams' webhooks, which the API server calls before and after ours. A pod's annotations say what they do.
export const NEIGHBOURS = "/neighbours/";

/** Webhooks are called in the order of their configurations' names. */
export function neighbourWebhooks(url: string, caBundle: string) {
  return Object.entries({ aaa: "before", zzz: "after" }).map(([name, when]) => ({
    apiVersion: "admissionregistration.k8s.io/v1",
    kind: "MutatingWebhookConfiguration",
    metadata: { name },
    webhooks: [
      {
        name: `${when}.example.com`,
        clientConfig: { url: url + NEIGHBOURS + when, caBundle },
        rules: [{ apiGroups: [""], apiVersions: ["v1"], operations: ["CREATE"], resources: ["pods"] }],
        matchConditions: [{ name: "asked", expression: "has(object.metadata.annotations)" }],
        admissionReviewVersions: ["v1"],
        sideEffects: "None",
        timeoutSeconds: 30,
      },
    ],
  }));
}

/** `inject-WHEN` has the resources of a container to add, and `limit-WHEN` the first container's limits. */
export function neighbour(path: string, body: string) {
  const { request, ...type } = JSON.parse(body);
  const [resources, limits] = ["inject", "limit"].map((action) =>
    JSON.parse(request.object.metadata.annotations[`${action}-${path.slice(NEIGHBOURS.length)}`] ?? "null"),
  );
  const patch = [
    resources && { op: "add", path: "/spec/containers/-", value: { name: "mesh", image: "none", resources } },
    limits && { op: "add", path: "/spec/containers/0/resources/limits", value: limits },
  ].filter(Boolean);
  const response = { uid: request.uid, allowed: true, patchType: "JSONPatch", patch: btoa(JSON.stringify(patch)) };
  return { ...type, response };
}
