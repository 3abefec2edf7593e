import pLimit from "p-limit";
import { MINUTE } from "../../shared/base/time.ts";
import { CLUSTER, createWithStatus } from "../functions/chaos/lab.ts";
import { nodeObject, podObject, POOL_OBJECTS } from "../functions/chaos/objects.ts";
import { scratchFile } from "../lab/folders.ts";
import { ref, type Kubernetes } from "../lab/kubernetes.ts";
import { startRehearsal, type Rehearsal } from "../rehearsal/rehearsal.ts";
import type { Figure } from "./figure.ts";
import { lambdaHeap } from "./lambda-environment.ts";

const NODES = 5000;
/** A real drill reads the group about this often before its recovery. */
const TICKS = 5;
const GROUP = ref("deckhouse.io/v1", "NodeGroup", "worker");
/** An environment is frozen between invocations and killed at the end, so it cannot report as it exits. */
const PEAK_MEMORY = scratchFile(
  "peak.cjs",
  "setInterval(() => console.error(`peak ${process.resourceUsage().maxRSS}`), 20).unref();",
);

/** The stack's chaos bundle under Node 24, on a real API server with one Deckhouse group of 5,000 Nodes and Machines. */
export async function measure(): Promise<Figure[]> {
  const config = { clusters: { prod: { eks: { name: "prod" }, namespaces: ["shop"], chaos: {} } } };
  let rehearsal = await startRehearsal({ config, kubernetes: { ...CLUSTER, controllers: undefined } });
  try {
    rehearsal = await rehearsal.redeploy(({ template }) => {
      for (const { Type, Properties } of Object.values(template.Resources))
        if (Type === "AWS::Lambda::Function")
          Properties.Environment.Variables.NODE_OPTIONS = [
            `--require ${PEAK_MEMORY}`,
            ...lambdaHeap(Properties.MemorySize),
          ].join(" ");
    });
    await addGroup(rehearsal.kube);

    await rehearsal.kube.forgetCalls();
    await tickWith(rehearsal, "1000000h");
    const lists = (await rehearsal.kube.calls({ verb: "list" })).map(({ resource }) => resource);
    if (!lists.includes("nodegroups")) throw new Error("the tick did not read the groups");
    const needless = lists.filter((resource) => resource === "nodes" || resource === "pods");
    const quiet = peakOf(rehearsal);

    for (let tick = 0; tick < TICKS; tick++) await tickWith(rehearsal, "1m");
    // One more invocation, for the last one's peak to be reported.
    await tickWith(rehearsal, "1000000h");
    const verdicts = rehearsal.events("Drill Inconclusive").map(({ detail }) => detail.message);
    if (verdicts.filter((message) => message.includes("every check passed")).length !== TICKS)
      throw new Error(`not every tick chose a node: ${verdicts.join("\n")}`);

    return [
      { name: "A tick with no roll: lists of nodes or pods", value: needless.length, unit: "calls", target: 0 },
      { name: "A tick with no roll: peak memory", value: quiet, unit: "MB", target: 256 },
      {
        name: "Ticks that check 5,000 nodes and choose one: peak memory",
        value: peakOf(rehearsal),
        unit: "MB",
        target: 256,
      },
    ];
  } finally {
    await rehearsal.stop();
  }
}

async function tickWith(rehearsal: Rehearsal, period: string) {
  await rehearsal.kube.patch(GROUP, { spec: { chaos: { mode: "DrainAndDelete", period } } });
  await rehearsal.tick("chaos");
  await rehearsal.skip(MINUTE);
}

function peakOf(rehearsal: Rehearsal) {
  const reports = [...rehearsal.logs("chaos").matchAll(/^peak (\d+)$/gm)];
  if (reports.length === 0) throw new Error("the function has not reported its memory");
  return reports.reduce((most, [, kilobytes]) => Math.max(most, Number(kilobytes)), 0) / 1024;
}

async function addGroup(kube: Kubernetes) {
  const { pool, machine } = POOL_OBJECTS.deckhouse;
  // Most of a real Node is the 50 images that its kubelet reports.
  const images = Array.from({ length: 50 }, (_, index) => ({
    names: [`registry.example/team/app-${index}@sha256:${"0".repeat(64)}`, `registry.example/team/app-${index}:1.2.3`],
    sizeBytes: 1e8,
  }));
  await createWithStatus(kube, pool("worker", NODES, NODES));
  await pLimit(8).map(Array.from({ length: NODES }).keys(), async (index) => {
    const name = `worker-${index}`;
    const node = nodeObject("deckhouse", "worker", name);
    await kube.create({ ...node, status: { ...node.status, images } });
    await kube.create(machine("worker", name));
    await kube.create(podObject("web", `web-${index}`, name));
  });
}
