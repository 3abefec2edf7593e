import fc from "fast-check";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { podScaler } from "../../../cli/cluster/manifests/webhooks.ts";
import { admissionEndpoints } from "../../../functions/admission/endpoints.ts";
import { resync } from "../../../functions/recommender/constraints.ts";
import { hookTokens } from "../../../shared/server/hook-token.ts";
import { configSchema } from "../../../shared/config/config.ts";
import { SILENT_LOG } from "../../../shared/base/log.ts";
import { formatQuantity, MILLI, parseQuantity, roundUp } from "../../../shared/base/quantity.ts";
import { dispatch } from "../../../shared/server/endpoints.ts";
import { loopbackCertificate } from "../../lab/certificates.ts";
import { eventually } from "../../lab/eventually.ts";
import { type HttpServer, startHttpServer } from "../../lab/http-server.ts";
import { type Kubernetes, ref, startKubernetes } from "../../lab/kubernetes.ts";
import { lacks } from "../../lab/programs.ts";
import { clientFor, NEVER } from "../../shared/kubernetes/local.ts";
import { quantityTexts } from "../../shared/base/quantity-texts.ts";
import { MemoryRecords } from "../../simulation/memory-store.ts";
import { injections, limitRules, podSpecs, recommendations } from "./arbitraries.ts";
import { neighbour, NEIGHBOURS, neighbourWebhooks } from "./neighbours.ts";
import { CLASS, HOOK_KEY, podOf, storeRecommendation } from "./webhook.ts";

const SEED = Number(process.env.SEED ?? 9);
const RUNS = Number(process.env.RUNS ?? 300);

/** One API server stands for a cluster of each policy, each with namespaces of its own. */
const POLICIES = {
  plain: {},
  limits: { mutateLimits: true },
  ci: { profile: "ci" },
  "ci-limits": { profile: "ci", mutateLimits: true },
  "no-class": { profile: "ci", priorityClass: { name: "missing" } },
};
const SORTS = ["free", "quota", "max", "default", "r1", "r2", "r3", "r4", "r5"];
const PLACES = Object.keys(POLICIES).flatMap((cluster) =>
  SORTS.map((sort) => ({ cluster, sort, name: `${cluster}-${sort}` })),
);
const config = configSchema.parse({
  clusters: Object.fromEntries(
    Object.entries(POLICIES).map(([name, policy]) => [
      name,
      {
        namespaces: [...SORTS.map((sort) => `${name}-${sort}`), "kube-system"],
        podScaler: { mode: "enforce", ...policy },
      },
    ]),
  ),
});

interface More {
  query?: string;
  annotations?: object;
}

describe.skipIf(lacks("kubernetes"))("a real API server that calls the webhook over TLS", () => {
  const records = new MemoryRecords();
  const startedAt = Date.now();
  let [kube, server] = [] as unknown as [Kubernetes, HttpServer];
  let serial = 0;

  /** Each place has a twin that has the same rules, and has not opted in. */
  async function furnish({ sort, name }: (typeof PLACES)[number], generated: Iterator<object[]>) {
    const labels = { "podless.dev/enabled": "true" };
    await kube.apply([
      { ...ref("v1", "Namespace", name), metadata: { name, labels } },
      ref("v1", "Namespace", `${name}-twin`),
    ]);
    const inBoth = (kind: string, spec: object) =>
      [name, `${name}-twin`].map((namespace) => ({ ...ref("v1", kind, `${namespace}/rules`), spec }));
    if (sort === "max")
      await kube.apply(inBoth("LimitRange", { limits: [{ type: "Container", max: { memory: "2Gi" } }] }));
    if (sort === "default") {
      const rule = { type: "Container", default: { cpu: "500m" }, defaultRequest: { cpu: "100m" } };
      await kube.apply(inBoth("LimitRange", { limits: [{ ...rule, maxLimitRequestRatio: { cpu: "5" } }] }));
    }
    if (sort === "quota") {
      const hard = { "requests.memory": "10Gi" };
      for (const quota of inBoth("ResourceQuota", { hard })) {
        await kube.patchStatus(await kube.apply(quota), { hard, used: { "requests.memory": "0" } });
      }
    }
    // Not every generated LimitRange is a valid one.
    for (let applied = !/^r\d/.test(sort); !applied;) {
      applied = await kube.apply(inBoth("LimitRange", { limits: generated.next().value })).then(Boolean, () => false);
    }
  }

  beforeAll(async () => {
    const certificate = await loopbackCertificate();
    const connect = () => clientFor(kube.kubeconfig.file);
    const admission = { config, records, connect, hookKey: HOOK_KEY, log: SILENT_LOG, now: () => startedAt };
    const endpoints = admissionEndpoints({ ...admission, deadlineMs: 25_000 });
    server = await startHttpServer(
      async ({ method, url, body }) => {
        if (url.pathname.startsWith(NEIGHBOURS)) return { json: neighbour(url.pathname, body) };
        const incoming = { method, path: url.pathname, query: url.searchParams, headers: {}, body, caller: "" };
        const reply = await dispatch(endpoints, incoming, SILENT_LOG);
        return { status: reply.status, json: reply.body };
      },
      { tls: certificate },
    );
    kube = await startKubernetes();
    await kube.apply({ ...ref("scheduling.k8s.io/v1", "PriorityClass", "low"), value: 5 });
    await kube.patch(ref("v1", "Namespace", "kube-system"), {
      metadata: { labels: { "podless.dev/enabled": "true" } },
    });
    const generated = fc
      .sample(limitRules, { seed: SEED, numRuns: 1000 })
      .filter((rules) => rules.length > 0)
      .values();
    for (const place of PLACES) await furnish(place, generated);

    await kube.apply(neighbourWebhooks(server.url, certificate.caBundle));
    for (const cluster of Object.keys(POLICIES)) {
      const hooks = { url: server.url, token: (await hookTokens(config, HOOK_KEY, cluster))[0]!, ...certificate };
      for (const printed of podScaler({
        config: { ...config, instanceId: cluster },
        definitions: [],
        cluster,
        hooks,
      })) {
        if (printed.metadata.name === "missing") continue;
        const [webhook] = (printed.webhooks ?? []) as any[];
        if (webhook) expect(webhook.failurePolicy).toBe("Ignore");
        // Here a call that fails must not pass for one that changed nothing.
        await kube.apply(
          webhook ? { ...printed, webhooks: [{ ...webhook, failurePolicy: "Fail", timeoutSeconds: 30 }] } : printed,
        );
      }
      const client = Object.assign(await connect(), { name: cluster });
      const settings = config.clusters[cluster]!;
      await resync({ cluster: client, settings, context: { config, records, now: () => startedAt, signal: NEVER } });
    }
    // The last one that was made.
    await eventually(async () => (await create("no-class-free", small, { app: { cpu: "1" } })).requests?.cpu === "1");
  });
  afterAll(() => Promise.all([kube.stop(), server.stop()]));

  const withResources = (resources: object) => ({ containers: [{ name: "app", image: "none", resources }] });
  const small = withResources({ requests: { cpu: "100m", memory: "128Mi" } });

  async function create(namespace: string, spec: object, recommended: object = {}, more: More = {}) {
    const { query = "?dryRun=All", annotations } = more;
    const deployment = `web${++serial}`;
    const cluster = PLACES.find(({ name }) => name === namespace)?.cluster ?? "plain";
    await storeRecommendation(records, cluster, `${namespace}/Deployment/${deployment}`, recommended);
    const reply = await kube.request(
      "POST",
      `/api/v1/namespaces/${namespace}/pods${query}`,
      podOf(spec, { annotations }, deployment),
    );
    return { ...reply, requests: reply.body.spec?.containers[0].resources.requests };
  }

  it("stores a pod with its raised requests and its priority", async () => {
    const { body } = await create("ci-free", small, { app: { cpu: "9", memory: "1Gi" } }, { query: "" });
    expect((await kube.get(body)).spec).toMatchObject({
      containers: [{ resources: { requests: { cpu: "9", memory: "1Gi" } } }],
      priorityClassName: CLASS,
      priority: 1_000_000,
      preemptionPolicy: "Never",
    });
  });

  it("admits a pod at a LimitRange's maximum, where more is recommended", async () => {
    const { status, requests } = await create("limits-max", small, { app: { memory: "3Gi" } });
    expect([status, requests.memory]).toEqual([201, "2Gi"]);
  });

  it.each(["before", "after"])("sizes a sidecar that is injected %s us, within its default limit", async (when) => {
    const annotations = { [`inject-${when}`]: "{}" };
    const { status, body } = await create("limits-default", small, { mesh: { cpu: "2" } }, { annotations });
    expect(status, body.message).toBe(201);
    expect(body.spec.containers[1].resources).toEqual({ requests: { cpu: "500m" }, limits: { cpu: "500m" } });
  });

  it("takes back its raise as far as a limit that a later webhook sets", async () => {
    const annotations = { "limit-after": JSON.stringify({ cpu: "1" }) };
    const { status, requests } = await create("plain-free", small, { app: { cpu: "2" } }, { annotations });
    expect([status, requests?.cpu]).toEqual([201, "1"]);
  });

  it("lets it refuse a request above a default limit, and does not lower that", async () => {
    const { status } = await create("plain-default", withResources({ requests: { cpu: "2" } }), { app: { cpu: "2" } });
    expect(status).toBe(422);
  });

  it("does not call it for kube-system, for a namespace that has not opted in, or for an update", async () => {
    const { body } = await create("plain-free", small, {}, { query: "" });
    const calls = server.requests.length;
    await kube.patch(body, { metadata: { labels: { a: "b" } } });
    for (const namespace of ["kube-system", "plain-free-twin"])
      expect((await create(namespace, small)).status).toBe(201);
    expect(server.requests).toHaveLength(calls);
  });

  it("accepts with us every pod that it accepts without us", async () => {
    const seen = { refused: 0, accepted: 0, changed: 0, changedUnderRules: 0 };
    const stated = ({ spec }: any) => [...(spec.initContainers ?? []), ...spec.containers].map((one) => one.resources);
    const resourcesOf = (pod: object) => JSON.stringify(stated(pod));
    const requestsOf = (pod: object) =>
      stated(pod).flatMap(({ requests }) =>
        [requests?.cpu, requests?.memory].map((text = "0") => parseQuantity(text).nano),
      );
    const property = fc.asyncProperty(
      fc.constantFrom(...PLACES),
      podSpecs,
      recommendations,
      injections,
      async (place, spec, ours, annotations) => {
        const without = await create(`${place.name}-twin`, spec, {}, { annotations });
        if (without.status !== 201) {
          seen.refused++;
          return;
        }
        const withUs = await create(place.name, spec, ours, { annotations });
        expect(withUs.status, withUs.body.message).toBe(201);
        seen.accepted++;
        if (!place.cluster.startsWith("ci") && place.cluster !== "no-class") {
          const [before, after] = [without, withUs].map(({ body }) => requestsOf(body));
          expect(after!.filter((request, index) => request < before![index]!)).toEqual([]);
        }
        if (resourcesOf(withUs.body) === resourcesOf(without.body)) return;
        seen.changed++;
        if (place.sort !== "free") seen.changedUnderRules++;
      },
    );
    await fc.assert(property, { seed: SEED, numRuns: RUNS });
    expect(seen.changedUnderRules, JSON.stringify(seen)).toBeGreaterThan(RUNS / 15);
    if (process.env.RUNS) console.log(seen);
  });

  it("reads generated quantities as we do", async () => {
    const texts = fc.sample(quantityTexts, { seed: SEED, numRuns: 2000 }).filter((text) => !text.startsWith("-"));
    // A Node's capacity may hold any quantity, and comes back rounded up to 1m.
    const capacity = Object.fromEntries(texts.map((text, index) => [`hugepages-${index + 1}`, text]));
    const node = { ...ref("v1", "Node", "quantities"), status: { capacity } };
    const { status, body } = await kube.request("POST", "/api/v1/nodes?dryRun=All", node);
    expect(status, body.message).toBe(201);
    for (const [name, text] of Object.entries(capacity)) {
      const [theirs, ours] = [body.status.capacity[name], parseQuantity(text)];
      const nano = roundUp(ours.nano, MILLI);
      // It keeps some spellings as they came.
      if (theirs === text) expect(nano, text).toBe(ours.nano);
      else expect(formatQuantity({ ...ours, nano }), text).toBe(theirs);
    }
  });
});
