import pLimit from "p-limit";
import { ARGO, ARGO_CRDS, labelledRun, ownedBy } from "../functions/analysis/objects/argo.ts";
import { buildIfChanged } from "../lab/build.ts";
import { startCli } from "../lab/cli.ts";
import { scratchFolder } from "../lab/folders.ts";
import { startHttpServer, type HttpServer } from "../lab/http-server.ts";
import { ref, startKubernetes, type Kubernetes } from "../lab/kubernetes.ts";
import { oneResync } from "./adoption/measure-resync.ts";
import { median, type Figure } from "./figure.ts";

const ROUNDS = 7;
const OBJECTS = 5000;
/** Of the objects. The rest have ended, and belong to Rollouts, ten to each. */
const UNDER_WAY = 200;

/** On a real API server: how soon `podless serve` adopts a run, and what a resync of a large cluster takes. */
export async function measure(): Promise<Figure[]> {
  await buildIfChanged("cli");
  const askedAt = new Map<string, number>();
  const service = await startHttpServer(({ target }) => {
    if (!askedAt.has(target)) askedAt.set(target, performance.now());
    return { json: 1 };
  });
  const kube = await startKubernetes({ namespaces: ["shop"], crds: ARGO_CRDS });
  const env = { KUBECONFIG: kube.kubeconfigFor("podless", ["system:masters"]).file };
  const data = scratchFolder("data");
  try {
    const serve = startCli(["serve", "--port", "0", "--data", data], { env });
    await serve.printed(/Serving on/);
    const delays = [];
    for (let round = 0; round < ROUNDS; round++) {
      const appliedAt = performance.now();
      await kube.kubectl(["apply", "-f", "-"], { input: JSON.stringify(run(service, `applied-${round}`)) });
      delays.push((await serve.until(() => askedAt.get(`/applied-${round}`) ?? false)) - appliedAt);
    }
    await many(UNDER_WAY, (index) => kube.create(run(service, `live-${index}`, { interval: "24h" })));
    await serve.until(async () =>
      (await kube.list(ARGO, "AnalysisRun")).every(({ metadata }) => metadata.annotations?.["podless.dev/announced"]),
    );
    await serve.stop("SIGINT");
    await addHistory(kube, OBJECTS - UNDER_WAY - ROUNDS);

    // Listing the Rollouts comes after every run has been looked at.
    const analysis = {
      kind: "AnalysisRun",
      cluster: { analysis: {} },
      lastListed: "rollouts",
    };
    // The history is as release 0.1.0 left it, so the first resync hands each ended run back to Argo.
    const first = await oneResync(kube, data, env, analysis);
    const resync = await oneResync(kube, data, env, { ...analysis, lastListed: "analysisruns" });
    const name = "Resync of 200 live AnalysisRuns, beside 4,800 ended ones";
    return [
      { name: "kubectl apply to the first measurement, under serve", value: median(delays), unit: "ms", target: 2000 },
      { name: "The first resync after an upgrade: writes and messages", value: first.writes, unit: "calls" },
      { name: `${name}: writes and messages`, value: resync.writes, unit: "calls", target: 0 },
      { name: `${name}: peak memory, with its store`, value: resync.megabytes, unit: "MB", target: 256 },
      { name: `${name}: time`, value: resync.seconds, unit: "s" },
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
