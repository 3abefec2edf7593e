import { kubernetesTimestamp } from "../../../shared/base/time.ts";
import { application } from "./objects.ts";

/** What a commit holds. Two commits with the same `image` differ only in files that the Application does not use. */
export interface Commit {
  id: string;
  image: string;
  /** Its Pods never become ready. */
  broken?: boolean;
  /** The API server refuses its Deployment. */
  invalid?: boolean;
}

/**
 * One Application with a Deployment and a ConfigMap, as Argo CD 3.4 keeps it. Operations and comparisons are separate
 * loops, so a sync ends beside the health and the sync status of the comparison before it. Times have whole seconds.
 */
export class PlayedArgoCD {
  readonly object = application("web");
  head: Commit;
  /** Absent once the Deployment has been deleted. */
  live: Commit | undefined;
  rolledOut = true;
  configMap: "Synced" | "OutOfSync" | "leftover" = "Synced";
  private compared: Commit;
  private readonly now: () => number;

  constructor(first: Commit, now: () => number) {
    this.head = this.compared = first;
    this.now = now;
    this.object.status = { history: [] };
    this.sync();
    this.rolledOut = true;
    this.refresh();
  }

  private get time() {
    return kubernetesTimestamp(this.now());
  }

  /** Compares the cluster with the branch's head. Only this moves `reconciledAt`. */
  refresh() {
    this.compared = this.head;
    this.object.status.reconciledAt = this.time;
    return this.compare();
  }

  /** What a change in the cluster causes. A missing Deployment does not affect health. */
  compare() {
    const { live, compared, configMap, object } = this;
    const health = live && (live.broken || !this.rolledOut) ? "Progressing" : "Healthy";
    const deployment = live?.image === compared.image && !compared.invalid ? "Synced" : "OutOfSync";
    if (object.status.health?.status !== health)
      object.status.health = { status: health, lastTransitionTime: this.time };
    Object.assign(object.status, {
      sync: {
        status: deployment === "Synced" && configMap === "Synced" ? "Synced" : "OutOfSync",
        revision: compared.id,
        comparedTo: { source: structuredClone(object.spec.source) },
      },
      resources: [
        {
          kind: "ConfigMap",
          name: "settings",
          status: configMap === "Synced" ? "Synced" : "OutOfSync",
          requiresPruning: configMap === "leftover",
        },
        { group: "apps", kind: "Deployment", name: "web", status: deployment },
      ],
      summary: { images: live ? [live.image] : [] },
    });
    return this;
  }

  /** A self-heal names the resources that it syncs. Neither it nor a failed sync enters the history. */
  sync(commit = this.head, { selfHeal = false } = {}) {
    const { status, spec } = this.object;
    const synced = { revision: commit.id, source: structuredClone(spec.source) };
    const deployment = { group: "apps", kind: "Deployment", name: "web" };
    status.operationState = {
      phase: commit.invalid ? "Failed" : "Succeeded",
      finishedAt: this.time,
      operation: { sync: { revision: commit.id, ...(selfHeal && { resources: [deployment] }) } },
      syncResult: {
        ...synced,
        resources: [{ ...deployment, status: commit.invalid ? "SyncFailed" : "Synced", images: [commit.image] }],
      },
    };
    if (commit.invalid) return this;
    if (!selfHeal) status.history.push({ ...synced, deployedAt: this.time });
    if (this.live?.image !== commit.image) this.rolledOut = false;
    this.live = commit;
    return this;
  }

  push(commit: Commit) {
    this.head = commit;
    return this;
  }

  finishRollout() {
    this.rolledOut = true;
    return this.compare();
  }
}
