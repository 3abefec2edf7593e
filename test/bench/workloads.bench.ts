import { randomUUID } from "node:crypto";
import pLimit from "p-limit";
import { connectLocal } from "../../cli/cluster/connect.ts";
import { openDatabase } from "../../cli/local/database.ts";
import { RECONCILERS } from "../../functions/registry.ts";
import { SILENT_LOG } from "../../shared/base/log.ts";
import { configSchema } from "../../shared/config/config.ts";
import { handle } from "../../shared/controller/handle.ts";
import type { Engine } from "../../shared/engine/ports.ts";
import { dynamoRecords } from "../../shared/lambda/dynamo-records.ts";
import { dynamoStore } from "../../shared/lambda/dynamo-store.ts";
import { deploymentOf } from "../functions/workload-health/objects.ts";
import { scratchFolder } from "../lab/folders.ts";
import { startKubernetes, type Kubernetes } from "../lab/kubernetes.ts";
import { oneResync } from "./adoption/measure-resync.ts";
import type { Figure } from "./figure.ts";

const WORKLOADS = 2000;
const labels = { "podless.dev/enabled": "true" };
const steps = [{ name: "rolled-out", health: { workload: "{{args.workload}}" } }];
const cluster = {
  workloadHealth: {},
  verification: { triggers: [{ name: "all", workloads: { selector: labels }, spec: { steps } }] },
};

/** On a real API server: what a tick takes over labelled Deployments that have all been verified. */
export async function measure(): Promise<Figure[]> {
  const kube = await startKubernetes({ namespaces: ["shop"] });
  const env = { KUBECONFIG: kube.kubeconfigFor("podless", ["system:masters"]).file };
  const data = scratchFolder("data");
  try {
    await pLimit(8).map(Array.from({ length: WORKLOADS }).keys(), (index) => rolledOut(kube, `service-${index}`));
    await verifyAll(data, env);
    const resync = await oneResync(kube, data, env, { kind: "Verification", cluster, lastListed: "daemonsets" });
    const name = "Tick over 2,000 labelled Deployments at rest";
    return [
      { name: `${name}: writes and messages`, value: resync.writes, unit: "calls", target: 0 },
      { name: `${name}: peak memory, with its store`, value: resync.megabytes, unit: "MB", target: 256 },
      { name: `${name}: time`, value: resync.seconds, unit: "s" },
    ];
  } finally {
    await kube.stop();
  }
}

/** As its controller leaves it, with the twenty variables of a usual service. */
async function rolledOut(kube: Kubernetes, name: string) {
  const annotations = { "deployment.kubernetes.io/revision": "1" };
  const wanted = deploymentOf(name, "web:1", { labels, annotations });
  const env = Array.from({ length: 20 }, (_, index) => ({
    name: `SETTING_${index}`,
    value: `https://${name}.example.com/${index}`,
  }));
  Object.assign(wanted.spec.template.spec.containers[0]!, { env });
  const deployment = await kube.create(wanted);
  const ownerReferences = [{ apiVersion: "apps/v1", kind: "Deployment", name, uid: deployment.metadata.uid }];
  const metadata = { namespace: "shop", name, labels: { app: name }, annotations, ownerReferences };
  await kube.create({ ...wanted, kind: "ReplicaSet", metadata });
  await kube.patchStatus(deployment, {
    observedGeneration: 1,
    replicas: 1,
    updatedReplicas: 1,
    readyReplicas: 1,
    availableReplicas: 1,
  });
}

/** Ticks until the trigger has started every Verification. Each is stored as ended, since no pod runs here. */
async function verifyAll(data: string, env: NodeJS.ProcessEnv) {
  const database = await openDatabase(data);
  const table = database.table;
  const store = dynamoStore(table);
  const config = configSchema.parse({ clusters: { default: cluster } });
  const ignore = () => Promise.resolve();
  let started = 0;
  const engine: Engine = {
    config,
    store: {
      ...store,
      write: (item, expected) => (
        started++,
        store.write({ ...item, unseen: undefined, run: { ...item.run, status: { phase: "Successful" } } }, expected)
      ),
    },
    records: dynamoRecords(table, randomUUID),
    workQueue: { send: ignore, sendAll: ignore },
    publisher: { publish: ignore },
    connect: connectLocal(config, { env }),
    log: SILENT_LOG,
    meter: () => undefined,
    now: Date.now,
    newRevision: randomUUID,
    definition: RECONCILERS.Verification.definition,
    reconciler: await RECONCILERS.Verification.load({ deployed: false, env: {}, secrets: [] }),
  };
  for (let before = -1; started > before;) {
    before = started;
    const tick = { type: "tick", cluster: "default", scheduledTime: new Date().toISOString() } as const;
    await handle(engine, tick, { retried: false, signal: new AbortController().signal });
  }
  await database.close();
  if (started !== WORKLOADS) throw new Error(`${started} Verifications were started`);
}
