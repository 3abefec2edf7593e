import pLimit from "p-limit";
import { ARGO, ARGO_CRDS, labelledRun, ownedBy } from "../functions/analysis/objects/argo.ts";
import { buildIfChanged } from "../lab/build.ts";
import { startCli } from "../lab/cli.ts";
import { eventually } from "../lab/eventually.ts";
import { scratchFile, scratchFolder } from "../lab/folders.ts";
import { startHttpServer, type HttpServer } from "../lab/http-server.ts";
import { ref, startKubernetes, type Kubernetes } from "../lab/kubernetes.ts";
import { median, type Figure } from "./figure.ts";

const ROUNDS = 7;
const OBJECTS = 5000;
/** Of the objects. The rest have ended, and belong to Rollouts, ten to each. */
const UNDER_WAY = 200;
const PEAK_MEMORY = scratchFile(
  "peak.cjs",
  'process.on("exit", () => console.error(`peak ${process.resourceUsage().maxRSS}`));',
);

/** `podless serve` on a real API server: how soon it adopts a run, and what a resync of a large cluster takes. */
export async function measure(): Promise<Figure[]> {
  await buildIfChanged("cli");
  const askedAt = new Map<string, number>();
  const service = await startHttpServer(({ target }) => {
    if (!askedAt.has(target)) askedAt.set(target, performance.now());
    return { json: 1 };
  });
  const kube = await startKubernetes({ namespaces: ["shop"], crds: ARGO_CRDS });
  const env = {
    KUBECONFIG: kube.kubeconfigFor("serve", ["system:masters"]).file,
    NODE_OPTIONS: `--require ${PEAK_MEMORY}`,
  };
  const data = scratchFolder("data");
  const startServe = () => startCli(["serve", "--port", "0", "--data", data], { env });
  try {
    const first = startServe();
    await first.printed(/Serving on/);
    const delays = [];
    for (let round = 0; round < ROUNDS; round++) {
      const appliedAt = performance.now();
      await kube.kubectl(["apply", "-f", "-"], { input: JSON.stringify(run(service, `applied-${round}`)) });
      delays.push((await first.until(() => askedAt.get(`/applied-${round}`) ?? false)) - appliedAt);
    }
    await many(UNDER_WAY, (index) => kube.create(run(service, `live-${index}`, { interval: "24h" })));
    await first.until(async () =>
      (await kube.list(ARGO, "AnalysisRun")).every(({ metadata }) => metadata.annotations?.["podless.dev/announced"]),
    );
    await first.stop("SIGINT");
    await addHistory(kube, OBJECTS - UNDER_WAY - ROUNDS);

    await kube.forgetCalls();
    const second = startServe();
    // Listing the Rollouts is the last thing that a resync does.
    await eventually(async () => (await kube.calls({ resource: "rollouts", verb: "list" })).length > 0);
    const { stderr } = await second.stop("SIGINT");
    const writes = (await kube.calls({ user: "serve" })).filter(({ verb }) => !["get", "list", "watch"].includes(verb));
    return [
      { name: "kubectl apply to the first measurement, under serve", value: median(delays), unit: "ms", target: 2000 },
      { name: "Resync of 5,000 AnalysisRuns: writes to the cluster", value: writes.length, unit: "writes", target: 0 },
      {
        name: "Resync of 5,000 AnalysisRuns: peak memory of all of serve",
        value: Number(/peak (\d+)/.exec(stderr)![1]) / 1024,
        unit: "MB",
        target: 256,
      },
    ];
  } finally {
    await Promise.all([kube.stop(), service.stop()]);
  }
}

function run(service: HttpServer, name: string, fields: object = {}) {
  const provider = { web: { url: `${service.url}/${name}` } };
  return labelledRun(name, { metrics: [{ name: "ok", successCondition: "result == 1", provider, ...fields }] });
}

/** Copies of a run that podless has finished with. */
async function addHistory(kube: Kubernetes, count: number) {
  const { spec, status, metadata } = await kube.get(ref(ARGO, "AnalysisRun", "shop/applied-0"));
  const rollouts = await many(Math.ceil(count / 10), (index) =>
    kube.create({
      ...ref(ARGO, "Rollout", `shop/rollout-${index}`),
      spec: { analysis: { successfulRunHistoryLimit: 10 } },
    }),
  );
  await many(count, (index) => {
    const more = { annotations: metadata.annotations, ...ownedBy(rollouts[Math.floor(index / 10)]) };
    return kube.create({ ...labelledRun(`ended-${index}`, spec, more), status });
  });
}

function many<Result>(count: number, make: (index: number) => Promise<Result>) {
  return pLimit(8).map(Array.from({ length: count }).keys(), make);
}
