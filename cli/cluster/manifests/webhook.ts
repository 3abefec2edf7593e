import type { Hooks } from "./manifest.ts";

/** What all our webhooks have in common: they never hold a write for long, and never fail it. */
export function webhookBasics({ url, token, caBundle }: Hooks, cluster: string, route: string): object {
  return {
    clientConfig: {
      url: `${url.replace(/\/+$/, "")}/hooks/${cluster}/${token}/${route}`,
      ...(caBundle !== undefined && { caBundle }),
    },
    admissionReviewVersions: ["v1"],
    failurePolicy: "Ignore",
    sideEffects: "NoneOnDryRun",
    timeoutSeconds: 2,
  };
}

/** The `matchExpressions` of a `namespaceSelector` for these namespaces, where `"*"` means all. */
export function inNamespaces(namespaces: readonly string[]): object[] {
  if (namespaces.includes("*")) return [];
  return [{ key: "kubernetes.io/metadata.name", operator: "In", values: [...new Set(namespaces)].sort() }];
}
