import type { Aws } from "../../../functions/chaos/pools/aws.ts";
import { kubernetesTimestamp, SECOND } from "../../../shared/base/time.ts";
import type { PoolKind } from "../../../shared/config/chaos.ts";
import { ClusterError } from "../../../shared/kubernetes/errors.ts";
import {
  ANALYSIS_TEMPLATES,
  LEASES,
  NODES,
  POD_DISRUPTION_BUDGETS,
  PODS,
} from "../../../shared/kubernetes/resources.ts";
import { FakeCluster, type Change } from "../../simulation/fake-cluster.ts";
import type { Simulation } from "../../simulation/simulation.ts";
import { budgetObject, guardTemplate, isInKubernetes, nodeObject, podObject, POOL_OBJECTS } from "./objects.ts";

const VICTIM = "podless.dev/chaos-victim";
const BLOCKED = {
  kind: "Status",
  message: "Cannot evict pod",
  details: { causes: [{ message: "The disruption budget web needs more" }] },
};

/**
 * A cluster whose controllers run on the virtual clock. Each group has `size` nodes, with one pod of the ReplicaSet
 * "web" on each, under one budget. It notes in `broken` whatever a drill must never do.
 */
export class World {
  readonly cluster: FakeCluster;
  readonly broken: string[] = [];
  /** The nodes that a drill has cordoned or removed, until they are uncordoned or their replacements are Ready. */
  readonly victims = new Set<string>();
  readonly removed: string[] = [];
  readonly evicted: string[] = [];
  /** By node. Only the pools in AWS read it. */
  readonly instances = new Map<string, { group: string; state: string }>();
  /** How long each thing takes. `Infinity` is never. */
  takes = { podExit: 2 * SECOND, podStart: 3 * SECOND, machineExit: 10 * SECOND, machineStart: 20 * SECOND };
  /** What a guard would find. */
  health: "Successful" | "Failed" | "Error" = "Successful";
  blocksEvictions = false;
  /** For a write, how long after its caller has timed out it will still land. `undefined` lets it through. */
  lag: (write: "lock" | "cordon" | "remove") => number | undefined = () => undefined;

  readonly kind: PoolKind;
  readonly #sim: () => Simulation;
  readonly #size: number;
  #serial = 0;

  constructor(name: string, kind: PoolKind, groups: readonly string[], size: number, sim: () => Simulation) {
    [this.kind, this.#sim, this.#size] = [kind, sim, size];
    this.cluster = new FakeCluster(name, { now: () => Date.parse("2030-01-01T00:00:00Z") });
    for (const group of groups) {
      for (let index = 0; index < size; index++) this.#addPod(this.#addNode(group));
      this.#count(group);
    }
    this.cluster.put(POD_DISRUPTION_BUDGETS, budgetObject("web", groups.length * size - 1));
    this.updateBudget();
    this.cluster.put(ANALYSIS_TEMPLATES, guardTemplate("errors", "http://127.0.0.1:1/"));
    const [patch, remove] = [this.cluster.patch.bind(this.cluster), this.cluster.delete.bind(this.cluster)];
    this.cluster.delete = (...args) => this.#lagging("remove", () => remove(...args));
    this.cluster.patch = (resource, name, change) => {
      const write = () => patch(resource, name, change);
      if (change.spec?.unschedulable) return this.#lagging("cordon", write);
      return change.spec?.holderIdentity ? this.#lagging("lock", write) : write();
    };
    this.cluster.observers.push((change) => this.#observe(change));
    this.cluster.onRequest("POST", /pods\/([^/]+)\/eviction(\?dryRun=All)?$/, (_, [, pod, dryRun]) =>
      this.#evict(pod!, !!dryRun),
    );
  }

  get lease() {
    const { metadata, spec } = this.cluster.peek(LEASES, { namespace: "podless", name: "chaos" }) ?? {};
    return { holder: spec?.holderIdentity, paused: metadata?.annotations?.["podless.dev/paused"] };
  }

  get cordoned(): string[] {
    return this.cluster.all(NODES).flatMap(({ metadata, spec }) => (spec.unschedulable ? metadata.name : []));
  }

  /** Whatever still carries a victim's mark. */
  get marked(): string[] {
    const machines = isInKubernetes(this.kind) ? this.cluster.all(POOL_OBJECTS[this.kind].types[1]) : [];
    return [...this.cluster.all(NODES), ...machines].flatMap(({ metadata }) =>
      /chaos(-monkey)?-victim/.test(JSON.stringify(metadata)) ? metadata.name : [],
    );
  }

  /** Each call goes through `call`, where it takes time and can go wrong. */
  aws(call: <Result>(effect: () => Result) => Promise<Result>): Aws {
    return {
      nodeGroup: (_, name) => call(() => ({ status: "ACTIVE" as const, resources: { autoScalingGroups: [{ name }] } })),
      latestRefresh: async () => undefined,
      autoScalingGroup: (name) =>
        call((): any => ({
          DesiredCapacity: this.#size,
          Tags: [
            { Key: "eks:cluster-name", Value: this.cluster.name },
            { Key: `kubernetes.io/cluster/${this.cluster.name}`, Value: "owned" },
          ],
          Instances: [...this.instances]
            .filter(([, { group }]) => group === name)
            .map(([node, { state }]) => ({ InstanceId: `i-${node}`, LifecycleState: state, HealthStatus: "Healthy" })),
        })),
      terminate: async (id) =>
        await call(() =>
          this.#lagging("remove", async () => {
            if (this.instances.get(id.slice(2))?.state !== "InService")
              throw new Error("no such instance is in service");
            this.#removeMachine(id.slice(2));
          }),
        ),
    };
  }

  updateBudget() {
    const name = { namespace: "shop", name: "web" };
    const healthy = this.cluster
      .all(PODS)
      .filter(({ metadata, status }) => !metadata.deletionTimestamp && status.conditions[0].status === "True");
    const { spec, metadata } = this.cluster.peek(POD_DISRUPTION_BUDGETS, name);
    const status = {
      observedGeneration: metadata.generation,
      disruptionsAllowed: Math.max(0, healthy.length - spec.minAvailable),
    };
    this.cluster.edit(POD_DISRUPTION_BUDGETS, name, { status });
  }

  async #lagging<Result>(name: Parameters<World["lag"]>[0], write: () => Promise<Result>) {
    const lag = this.lag(name);
    if (lag === undefined) return write();
    this.#sim().after(lag, () => write().catch(() => undefined));
    throw new ClusterError(this.cluster.name, "Unreachable", "timed out");
  }

  #later(wait: number, action: () => void) {
    if (Number.isFinite(wait)) this.#sim().after(wait, action);
  }

  #addNode(group: string) {
    const name = `${group}-${++this.#serial}`;
    this.cluster.put(NODES, nodeObject(this.kind, group, name));
    this.instances.set(name, { group, state: "InService" });
    if (isInKubernetes(this.kind))
      this.cluster.put(POOL_OBJECTS[this.kind].types[1], POOL_OBJECTS[this.kind].machine(group, name));
    return name;
  }

  #addPod(node: string) {
    this.cluster.put(PODS, podObject("web", `web-${++this.#serial}`, node));
  }

  /** The counters never show the loss, as if they were stale throughout. Only the Nodes do. */
  #count(group: string) {
    if (isInKubernetes(this.kind))
      this.cluster.put(POOL_OBJECTS[this.kind].types[0], POOL_OBJECTS[this.kind].pool(group, this.#size, this.#size));
  }

  #evict(name: string, dryRun: boolean) {
    const pod = this.cluster.peek(PODS, { namespace: "shop", name });
    if (!pod) return { status: 404 };
    if (pod.metadata.deletionTimestamp) return { status: 201 };
    const { status } = this.cluster.peek(POD_DISRUPTION_BUDGETS, { namespace: "shop", name: "web" });
    if (status.disruptionsAllowed < 1 || (this.blocksEvictions && !dryRun))
      return { status: 429, body: JSON.stringify(BLOCKED) };
    if (dryRun) return { status: 201 };
    const other = [...this.victims].find((node) => node !== pod.spec.nodeName);
    if (other) this.broken.push(`${name} was evicted from ${pod.spec.nodeName} while ${other} was the victim`);

    this.evicted.push(name);
    this.cluster.put(PODS, {
      ...pod,
      metadata: { ...pod.metadata, deletionTimestamp: kubernetesTimestamp(this.#sim().now()) },
    });
    this.updateBudget();
    this.#later(this.takes.podExit, () => this.cluster.remove(PODS, pod.metadata));
    this.#later(this.takes.podStart, () => {
      const load = (node: any) =>
        this.cluster.all(PODS, { fieldSelector: `spec.nodeName=${node.metadata.name}` }).length;
      const [emptiest] = this.cluster
        .all(NODES)
        .filter(({ spec }) => !spec.unschedulable)
        .sort((a, b) => load(a) - load(b));
      this.#addPod(emptiest.metadata.name);
      this.updateBudget();
    });
    return { status: 201 };
  }

  #observe({ resource, before, after }: Change) {
    if (!before || !after) return;
    const { name, deletionTimestamp, annotations } = after.metadata;
    if (resource.kind === "Node") {
      const [was, is] = [before, after].map(({ spec }: any) => spec.unschedulable === true);
      if (!was && is && annotations?.[VICTIM]) this.#takeVictim(name);
      if (was && !is && !this.removed.includes(name)) this.victims.delete(name);
    } else if (name.startsWith("m-") && deletionTimestamp && !before.metadata.deletionTimestamp) {
      this.#removeMachine(name.slice(2), () => this.cluster.remove(resource, after.metadata));
    }
  }

  #takeVictim(node: string) {
    this.victims.add(node);
    if (this.victims.size > 1) this.broken.push(`two victims at once: ${[...this.victims].join(", ")}`);
  }

  #removeMachine(node: string, forget = () => undefined as unknown) {
    const instance = this.instances.get(node)!;
    if (!this.cordoned.includes(node)) this.broken.push(`${node} was removed without a cordon`);
    if (this.cluster.all(PODS, { fieldSelector: `spec.nodeName=${node}` }).length > 0)
      this.broken.push(`${node} was removed with its pods`);
    this.#takeVictim(node);
    this.removed.push(node);
    instance.state = "Terminating";
    this.#later(this.takes.machineExit, () => {
      this.cluster.remove(NODES, { name: node });
      this.instances.delete(node);
      forget();
      this.#later(this.takes.machineStart, () => {
        this.#addNode(instance.group);
        this.victims.delete(node);
      });
    });
  }
}
