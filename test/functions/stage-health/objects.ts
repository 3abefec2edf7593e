export const [A, B] = ["a".repeat(40), "b".repeat(40)];
const REPOSITORY = "https://git.example.com/shop/deploy.git";

/** An Application that is synced and healthy at a revision. */
export function application(name: string, revision = A, status: object = {}): any {
  return {
    apiVersion: "argoproj.io/v1alpha1",
    kind: "Application",
    metadata: { name, namespace: "argocd" },
    spec: {
      project: "default",
      destination: { name: "in-cluster", namespace: "shop" },
      source: { repoURL: REPOSITORY, path: name },
    },
    status: { ...syncedAt(revision), ...status },
  };
}

export function syncedAt(revision: string) {
  return {
    sync: { status: "Synced", revision },
    health: { status: "Healthy" },
    reconciledAt: "2026-03-01T10:00:20Z",
    operationState: {
      operation: { sync: {} },
      phase: "Succeeded",
      startedAt: "2026-03-01T10:00:00Z",
      finishedAt: "2026-03-01T10:00:10Z",
      syncResult: { revision },
    },
  };
}

interface Promoted {
  app?: string;
  freight?: string;
  revision?: string;
  promotion?: string;
}

const metadata = (name: string) => ({ name, namespace: "shop", labels: { "podless.dev/enabled": "true" } });
const TYPE = { apiVersion: "kargo.akuity.io/v1alpha1", kind: "Stage" };
const origin = { kind: "Warehouse", name: "main" };

/** A labelled Stage of today, after a Promotion. */
export function stage(name: string, promoted: Promoted = {}): any {
  return {
    ...TYPE,
    metadata: metadata(name),
    spec: {
      requestedFreight: [{ origin, sources: { direct: true } }],
      promotionTemplate: { spec: { steps: [{ uses: "argocd-update" }] } },
    },
    status: afterPromotion(promoted),
  };
}

export function afterPromotion({ app = "web", freight = "f1", revision = A, promotion = `to-${freight}` }: Promoted) {
  const held = { name: freight, origin, commits: [{ repoURL: REPOSITORY, id: revision }] };
  const healthChecks = [{ uses: "argocd-update", config: { apps: [{ name: app, desiredRevisions: [revision] }] } }];
  return {
    lastPromotion: { name: promotion, freight: held, status: { phase: "Succeeded", healthChecks } },
    freightHistory: [{ id: `of-${freight}`, items: { "Warehouse/main": held } }],
  };
}

/** The same before Kargo 1.0. */
export function legacyStage(name: string, { app = "web", freight = "f1", revision = A }: Promoted = {}): any {
  return {
    ...TYPE,
    metadata: metadata(name),
    spec: { subscriptions: { warehouse: "main" }, promotionMechanisms: { argoCDAppUpdates: [{ appName: app }] } },
    status: { currentFreight: { name: freight, commits: [{ repoURL: REPOSITORY, id: revision }] } },
  };
}
