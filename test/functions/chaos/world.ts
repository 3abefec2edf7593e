import type { Aws } from "../../../functions/chaos/pools/aws.ts";
import { kubernetesTimestamp, SECOND } from "../../../shared/base/time.ts";
import type { PoolKind } from "../../../shared/config/chaos.ts";
import type { FaultName } from "../../../shared/kinds/drill/status.ts";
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
import { budgetObject, guardTemplate, isInKubernetes, deploymentPod, nodeObject, POOL_OBJECTS } from "./objects.ts";

const VICTIM = "podless.dev/chaos-victim";
const ZONE = "topology.kubernetes.io/zone";
const BLOCKED = {
  kind: "Status",
  message: "Cannot evict pod",
  details: { causes: [{ message: "The disruption budget web needs more" }] },
};

/**
 * A cluster whose controllers run on the virtual clock. Each group has `size` nodes in a zone of the same name, with one
 * pod of the Deployment "web" on each, under one budget. It notes in `broken` whatever a drill must never do.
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
  /** How many of a guard's measurements would be errors, whatever its verdict. */
  guardErrors = 0;
  blocksEvictions = false;
  /** Whether something else may remove a machine whose pods are still terminating. */
  autoscales = false;
  /** The fault that its drills are allowed. */
  fault: FaultName = "drain";
  /** Each pod that was evicted or deleted, with the lock's holder at that time and the grace period that it got. */
  readonly taken: { uid: string; holder?: string; gracePeriod?: number }[] = [];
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
    this.cluster.onRequest("POST", /pods\/([^/]+)\/eviction(\?dryRun=All)?$/, ({ body }, [, pod, dryRun]) =>
      this.#evict(pod!, !!dryRun, JSON.parse(body!).deleteOptions),
    );
    this.cluster.onRequest("DELETE", /pods\/([^/]+)$/, ({ body }, [, name]) => {
      const pod = this.cluster.peek(PODS, { namespace: "shop", name: name! });
      if (!pod) return { status: 404 };
      if (this.fault !== "terminate" || !this.removed.includes(pod.spec.nodeName))
        this.broken.push(`${name} was deleted, though its machine was not being terminated`);
      if (!pod.metadata.deletionTimestamp) this.#take(pod, JSON.parse(body!));
      return { status: 200 };
    });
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
      /chaos(-monkey)?-victim|chaos-kept|scale-down-disabled/.test(JSON.stringify(metadata)) ? metadata.name : [],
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
    const node = nodeObject(this.kind, group, name);
    node.metadata.labels[ZONE] = group;
    node.status.allocatable = { cpu: "4", memory: "8Gi", pods: "110" };
    this.cluster.put(NODES, node);
    this.instances.set(name, { group, state: "InService" });
    if (isInKubernetes(this.kind))
      this.cluster.put(POOL_OBJECTS[this.kind].types[1], POOL_OBJECTS[this.kind].machine(group, name));
    return name;
  }

  #addPod(node: string) {
    this.cluster.put(PODS, deploymentPod("web", `web-${++this.#serial}`, node));
  }

  /** The counters never show the loss, as if they were stale throughout. Only the Nodes do. */
  #count(group: string) {
    if (isInKubernetes(this.kind))
      this.cluster.put(POOL_OBJECTS[this.kind].types[0], POOL_OBJECTS[this.kind].pool(group, this.#size, this.#size));
  }

  #evict(name: string, dryRun: boolean, options: object) {
    const pod = this.cluster.peek(PODS, { namespace: "shop", name });
    if (!pod) return { status: 404 };
    if (pod.metadata.deletionTimestamp) return { status: 201 };
    const { status } = this.cluster.peek(POD_DISRUPTION_BUDGETS, { namespace: "shop", name: "web" });
    if (status.disruptionsAllowed < 1 || (this.blocksEvictions && !dryRun))
      return { status: 429, body: JSON.stringify(BLOCKED) };
    if (dryRun) return { status: 201 };
    const other = [...this.victims].find((node) => this.#unitOf(node) !== this.#unitOf(pod.spec.nodeName));
    if (other) this.broken.push(`${name} was evicted from ${pod.spec.nodeName} while ${other} was the victim`);
    this.evicted.push(name);
    this.#take(pod, options);
    return { status: 201 };
  }

  /** What one drill may take of the nodes: a node, or its zone. */
  #unitOf(node: string) {
    return this.fault === "zone" ? node.split("-")[0] : node;
  }

  #take(pod: any, { gracePeriodSeconds }: any) {
    this.taken.push({ uid: pod.metadata.uid, holder: this.lease.holder, gracePeriod: gracePeriodSeconds });
    this.#replace(pod);
  }

  #replace(pod: any) {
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
    if (this.cluster.all(PODS).every(({ metadata }) => metadata.deletionTimestamp)) this.broken.push("no pod is left");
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
    if (new Set([...this.victims].map((each) => this.#unitOf(each))).size > 1)
      this.broken.push(`two victims at once: ${[...this.victims].join(", ")}`);
  }

  #removeMachine(node: string, forget = () => undefined as unknown) {
    const instance = this.instances.get(node)!;
    if (!this.cordoned.includes(node)) this.broken.push(`${node} was removed without a cordon`);
    const pods = () => this.cluster.all(PODS, { fieldSelector: `spec.nodeName=${node}` });
    const isBusy = pods().some(({ metadata, spec }) => !metadata.deletionTimestamp && !spec.tolerations);
    if (this.fault === "pods" || this.fault === "zone")
      this.broken.push(`${node} was removed by a ${this.fault} drill`);
    if (this.fault === "drain" && (isBusy || (pods().some(({ spec }) => !spec.tolerations) && !this.autoscales)))
      this.broken.push(`${node} was removed with its pods`);
    this.#takeVictim(node);
    this.removed.push(node);
    instance.state = "Terminating";
    this.#later(this.takes.machineExit, () => {
      this.cluster.remove(NODES, { name: node });
      for (const pod of pods().filter(({ metadata }) => !metadata.deletionTimestamp)) this.#replace(pod);
      this.instances.delete(node);
      forget();
      this.#later(this.takes.machineStart, () => {
        this.#addNode(instance.group);
        this.victims.delete(node);
      });
    });
  }
}
