// `podless recommend --write` beside KRR, on one Prometheus. It needs `krr` in PODLESS_PEERS, and Linux.
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { parseAllDocuments } from "yaml";
import { amountOf } from "../../shared/base/quantity.ts";
import { DAY, MINUTE } from "../../shared/base/time.ts";
import { numberOf } from "../../shared/right-sizing/amounts.ts";
import { succeed } from "../lab/child.ts";
import { runCli } from "../lab/cli.ts";
import { scratchFile, scratchFolder } from "../lab/folders.ts";
import { startKubernetes } from "../lab/kubernetes.ts";
import { startPrometheus } from "../lab/prometheus.ts";
import { median, timed, type Figure } from "./figure.ts";
import { deploymentOf, generate, historyOf, judge, type Generated, type Requests } from "./right-sizing/fleet.ts";

const WORKLOADS = 500;
const HISTORY = 2 * DAY;
const ROUNDS = 3;
const SEED = Number(process.env.SEED ?? 1);
const KRR = join(process.env.PODLESS_PEERS ?? "", "krr");

/** The wall time of `work`, and the CPU time of the programs that it ran and of Prometheus, in seconds. */
async function costOf(prometheusUrl: string, work: () => Promise<unknown>) {
  const clocks = async () => {
    const metrics = await (await fetch(`${prometheusUrl}/metrics`)).text();
    // The user and system time of the children that have ended, in hundredths of a second.
    const [user, system] = readFileSync("/proc/self/stat", "utf8").split(") ")[1]!.split(" ").slice(13, 15).map(Number);
    return { client: (user! + system!) / 100, server: Number(/^process_cpu_seconds_total (.*)/m.exec(metrics)![1]) };
  };
  const before = await clocks();
  const wall = (await timed(work)) / 1000;
  const after = await clocks();
  return { wall, client: after.client - before.client, server: after.server - before.server };
}

/** What is in the manifests after `--write`. */
async function written(fleet: readonly Generated[], url: string, ...flags: string[]): Promise<() => Requests> {
  const file = scratchFile("apps.yaml", fleet.map((one) => JSON.stringify(deploymentOf(one))).join("\n---\n"));
  const { code, stderr } = await runCli(["recommend", "--prometheus", url, "--history=2d", "--write", file, ...flags]);
  if (code !== 0) throw new Error(stderr);
  return () =>
    new Map(
      parseAllDocuments(readFileSync(file, "utf8")).map((document) => {
        const { metadata, spec } = document.toJS();
        const { cpu, memory } = spec.template.spec.containers[0].resources.requests;
        return [metadata.name, { cpu: numberOf(amountOf(cpu)), memory: numberOf(amountOf(memory)) }];
      }),
    );
}

async function krr(url: string, kubeconfig: string): Promise<Requests> {
  // Without --quiet it calls its makers' servers.
  const flags = ["--quiet", `--prometheus-url=${url}`, "--history_duration=48", "--formatter=json"];
  const env = { PATH: process.env.PATH, HOME: scratchFolder("home"), KUBECONFIG: kubeconfig };
  const { scans } = JSON.parse(await succeed(KRR, ["simple", ...flags], { env }));
  const requests = new Map<string, Generated["requests"]>(
    scans.map(({ object, recommended: { requests } }: any) => [
      object.name,
      { cpu: requests.cpu.value, memory: requests.memory.value },
    ]),
  );
  const sized = [...requests.values()].filter(({ cpu, memory }) => cpu > 0 && memory > 0).length;
  if (sized !== WORKLOADS) throw new Error(`KRR sized ${sized} of ${WORKLOADS} workloads`);
  return requests;
}

function quality(title: string, ours: ReturnType<typeof judge>, theirs: typeof ours, totalTarget?: number): Figure[] {
  const figure = (name: string, unit: string, of: (one: typeof ours) => number, target?: number): Figure => ({
    name: `${title}: ${name}`,
    value: of(ours),
    unit,
    baseline: { name: "KRR", value: of(theirs) },
    target,
  });
  return [
    figure("time above the CPU request", "%", ({ overrun }) => overrun.cpu, 1),
    figure("time above the memory request", "%", ({ overrun }) => overrun.memory, 1),
    figure("ever above the memory request", "workloads", ({ workloadsOverrun }) => workloadsOverrun, 1),
    figure("CPU requested", "cores", ({ cores }) => cores, totalTarget),
    figure("memory requested", "GiB", ({ gib }) => gib, totalTarget),
  ];
}

export async function measure(): Promise<Figure[]> {
  if (!existsSync(KRR)) {
    console.error("The comparison with KRR is skipped: it needs the program krr in the folder PODLESS_PEERS.");
    return [];
  }
  const fleet = Array.from({ length: WORKLOADS }, (_, index) => generate(index, SEED, 2 * HISTORY));
  const namespaces = [...new Set(fleet.map(({ namespace }) => namespace))];
  const [prometheus, kube] = await Promise.all([startPrometheus(), startKubernetes({ namespaces })]);
  try {
    for (const one of fleet) await kube.create(deploymentOf(one));
    // Loading takes minutes, and the history should end at about the time that it is read.
    const start = Math.floor((Date.now() - HISTORY) / MINUTE + 5) * MINUTE;
    for (const one of fleet) await prometheus.load(historyOf(one, start));

    const { url } = prometheus;
    const costs = {
      ours: [] as Awaited<ReturnType<typeof costOf>>[],
      theirs: [] as Awaited<ReturnType<typeof costOf>>[],
    };
    let [first, theirs] = [(): Requests => new Map(), new Map() as Requests];
    for (let round = 0; round < ROUNDS; round++) {
      costs.ours.push(await costOf(url, async () => (first = await written(fleet, url))));
      costs.theirs.push(await costOf(url, async () => (theirs = await krr(url, kube.kubeconfig.file))));
    }
    const settled = await written(fleet, url, "--max-step=1");

    const time = (name: string, of: (cost: (typeof costs.ours)[number]) => number, target?: number): Figure => ({
      name,
      value: median(costs.ours.map(of)),
      unit: "s",
      baseline: { name: "KRR", value: median(costs.theirs.map(of)) },
      target,
    });
    const before = judge(fleet, new Map(fleet.map(({ name, requests }) => [name, requests])));
    return [
      time("Wall time", ({ wall }) => wall, 0.5),
      time("CPU time of the client", ({ client }) => client),
      time("CPU time of Prometheus", ({ server }) => server),
      { name: "Before: CPU requested", value: before.cores, unit: "cores" },
      { name: "Before: memory requested", value: before.gib, unit: "GiB" },
      // What one bounded step asks for depends on how far off the requests were, so it has no target.
      ...quality("One step", judge(fleet, first()), judge(fleet, theirs)),
      ...quality("All steps", judge(fleet, settled()), judge(fleet, theirs), 1.1),
    ];
  } finally {
    await Promise.all([prometheus.stop(), kube.stop()]);
  }
}
