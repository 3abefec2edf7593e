import { gzipSync } from "node:zlib";
import { findAll } from "../../functions/analysis/providers/jsonpath/find.ts";
import { parseTemplate } from "../../functions/analysis/providers/jsonpath/parse.ts";
import { runEndpoints } from "../../functions/api/run-endpoints.ts";
import { SILENT_LOG } from "../../shared/base/log.ts";
import { parse } from "../../shared/base/validation.ts";
import { configSchema } from "../../shared/config/config.ts";
import { EgressClient } from "../../shared/egress/client.ts";
import { holds } from "../../shared/expr/condition.ts";
import { parseAsHelm } from "../../shared/helm/manifest.ts";
import { decodeRelease } from "../../shared/helm/payload.ts";
import { analysisRunKind } from "../../shared/kinds/analysis-run/kind.ts";
import { manifestSchema } from "../../shared/kinds/manifest.ts";
import { parseVerificationSpec } from "../../shared/kinds/verification/spec.ts";
import { parseDocuments } from "../../shared/manifests/documents.ts";
import { dispatch } from "../../shared/server/endpoints.ts";
import { startHttpServer } from "../lab/http-server.ts";
import { MemoryStore } from "../simulation/memory-store.ts";

interface Limit {
  /** The largest size that is accepted, or just under it where the input has some bytes of its own. */
  value: number;
  /** Makes an input of this size and gives it to the product. It throws the refusal. */
  attempt: (size: number) => unknown;
  refusal: RegExp;
  /** At its value it takes a second or more, so only the benchmark tries that. */
  isSlow?: true;
}

const MIB = 2 ** 20;
const times = <Value>(length: number, make: (index: number) => Value) => Array.from({ length }, (_, at) => make(at));
const file = (text: string) => parseDocuments(Buffer.from(text), "input.yaml");
const metric = (name = "m", url = "http://metrics.invalid") => ({ name, provider: { web: { url } } });
const analysis = (spec: object) => analysisRunKind.accept!({ metrics: [metric()], ...spec });
const nested = (levels: number) => JSON.parse("[".repeat(levels) + "]".repeat(levels));
const folded = (width: number) => `(?i)[\\x{100}-\\x{${(0x100 + width).toString(16)}}]|m`;
const aliases = (count: number) => `[${"*a,".repeat(count)}]`;

function hook(text: string) {
  if (!parseAsHelm(text)) throw new Error("not valid YAML");
}

/** Many gzip members in a row, so that making a large input takes no memory. */
function gzipped(head: string, filler: string, bytes: number, tail: string) {
  const piece = gzipSync(filler.repeat(2 ** 14 / filler.length));
  return Buffer.concat([gzipSync(head), ...times(Math.floor(bytes / 2 ** 14), () => piece), gzipSync(tail)]);
}

async function replies(count: number, body: Buffer, headers = {}) {
  const server = await startHttpServer((_, response) => void response.writeHead(200, headers).end(body));
  const context = { config: configSchema.parse({}), signal: new AbortController().signal, cluster: undefined! };
  const http = new EgressClient({ deployed: false, env: {}, secrets: [] }).client({
    cluster: "-",
    namespace: "-",
    context,
  });
  const ask = async () => (await http({ method: "GET", url: server.url, timeoutMs: 100_000 })).body.length;
  await Promise.all(times(count, ask)).finally(() => server.stop());
}

async function request(body: string) {
  const workQueue = { send: async () => undefined, sendAll: async () => undefined };
  const client = { config: configSchema.parse({}), store: new MemoryStore(), workQueue, now: Date.now };
  const endpoints = runEndpoints({ ...client, newRevision: () => "1" }, SILENT_LOG);
  const incoming = { method: "POST", path: "/v1/runs/-/-/AnalysisRun", query: new URLSearchParams(), headers: {} };
  const response = await dispatch(endpoints, { ...incoming, body, caller: "test" }, SILENT_LOG);
  if (response.status !== 201) throw new Error(JSON.stringify(response.body));
}

const RUN = { apiVersion: "argoproj.io/v1alpha1", kind: "AnalysisRun", metadata: { name: "a" } };
const RELEASE = '{"name":"a","namespace":"b","version":1,"info":{"status":"deployed"},';
const CHART = '"chart":{"metadata":{"name":"a","version":"1"}}}';

/** The limits on what users and their servers send. `docs/reference/limits.md` lists them. */
export const LIMITS: Record<string, Limit> = {
  "a file's bytes": { value: 4 * MIB - 3, attempt: (size) => file(`a: ${"x".repeat(size)}`), refusal: /4 MiB/ },
  "a file's tokens": {
    value: 599_000,
    attempt: (size) => file(`a: [${"1,".repeat(Math.min(size / 2, 2 * MIB - 9))}]`),
    refusal: /600,000 YAML tokens/,
    isSlow: true,
  },
  "a file's empty lines": {
    value: 1_190_000,
    attempt: (size) => file("\n".repeat(Math.min(size, 4 * MIB))),
    refusal: /600,000 YAML tokens/,
    isSlow: true,
  },
  "a file's brackets": { value: 99, attempt: (size) => file(`a: ${JSON.stringify(nested(size))}`), refusal: /nested/ },
  "a file's indentation": { value: 99, attempt: (size) => file(`${"- ".repeat(size)}a`), refusal: /nested/ },
  "the values that aliases add": {
    value: 1000,
    attempt: (size) => file(`a: &a [${"1,".repeat(99)}]\nb: ${aliases(size)}`),
    refusal: /100000 values/,
  },
  "the text that aliases add": {
    value: 41,
    attempt: (size) => file(`a: &a ${"x".repeat(100_000)}\nb: ${aliases(size)}`),
    refusal: /4 MiB of text/,
  },
  "the keys that aliases add": {
    value: 41,
    attempt: (size) => file(`a: &a {? ${"x".repeat(100_000)} : 1}\nb: ${aliases(size)}`),
    refusal: /4 MiB of text/,
  },
  "a Helm manifest's tokens": {
    value: 149_000,
    attempt: (size) => hook(`a: [${"1,".repeat(size / 2)}]`),
    refusal: /150,000 YAML tokens/,
    isSlow: true,
  },
  "a Helm manifest's anchors and aliases": {
    value: 1000,
    attempt: (size) => hook(times(size / 2, (at) => `- &a${at} 1\n- *a${at}\n`).join("")),
    refusal: /1,000 anchors and aliases/,
  },
  "the text that a Helm manifest's aliases add": {
    value: 4 * MIB,
    attempt: (size) => hook(`a: &a ${"x".repeat(size / 64)}\nb: ${aliases(64)}`),
    refusal: /aliases add more than 4 MiB/,
  },
  "a Helm release's bytes": {
    value: 64 * MIB - 2 ** 14,
    attempt: (size) => decodeRelease(gzipped(`${RELEASE}"manifest":"`, "x", size, `",${CHART}`).toString("base64")),
    refusal: /64 MiB/,
    isSlow: true,
  },
  "a request's bytes": {
    value: 128 * 1024,
    attempt: (size) => request(JSON.stringify({ ...RUN, spec: { metrics: [metric()] } }).padEnd(size)),
    refusal: /131072 bytes/,
  },
  "a run's labels": {
    value: 8180,
    attempt: (size) => {
      const labels = { a: "é".repeat(size / 2) };
      parse(manifestSchema, { ...RUN, metadata: { name: "a", labels }, spec: {} });
    },
    refusal: /8192 bytes/,
  },
  "an analysis' metrics": {
    value: 100,
    attempt: (size) => analysis({ metrics: times(size, (at) => metric(`m${at}`)) }),
    refusal: /100/,
  },
  "an analysis' arguments": {
    value: 200,
    attempt: (size) => analysis({ args: times(size, (at) => ({ name: `a${at}`, value: "1" })) }),
    refusal: /200/,
  },
  "an analysis' rules": {
    value: 100,
    attempt: (size) => analysis({ dryRun: times(size, (at) => ({ metricName: `m|${at}` })) }),
    refusal: /100/,
  },
  "an analysis' bytes": {
    value: 99_900,
    attempt: (size) => analysis({ metrics: [metric("m", "x".repeat(size))] }),
    refusal: /100 KB/,
  },
  "an analysis' depth": {
    value: 58,
    attempt: (size) =>
      analysis({ metrics: [{ name: "m", provider: { web: { url: "x", jsonBody: { a: nested(size) } } } }] }),
    refusal: /64 levels/,
  },
  "a metric's name": {
    value: 255,
    attempt: (size) => analysis({ metrics: [metric("m".repeat(size))] }),
    refusal: /255 bytes/,
  },
  "the text that arguments add": {
    value: 99,
    attempt: (size) =>
      analysis({ metrics: [metric("m", "{{args.a}}".repeat(size))], args: [{ name: "a", value: "x".repeat(10_000) }] }),
    refusal: /1,?000,?000|too (long|large)/,
  },
  "the characters that rules fold": {
    value: 90_000,
    attempt: (size) => analysis({ measurementRetention: [{ metricName: folded(size), limit: 1 }] }),
    refusal: /too much work/,
  },
  "the work of matching rules": {
    value: 6,
    attempt: (size) =>
      analysis({
        metrics: times(10, (at) => metric(`${at}`.padEnd(255, "m"))),
        dryRun: times(size, (at) => ({ metricName: `m{${200 + at}}|.{900}` })),
      }),
    refusal: /too much work/,
  },
  "a Verification's steps": {
    value: 50,
    attempt: (size) =>
      parseVerificationSpec({ steps: times(size, (at) => ({ name: `s${at}`, chaos: { group: "default" } })) }),
    refusal: /50/,
  },
  "a condition's characters": { value: 10_000, attempt: (size) => holds("true".padEnd(size), 1, 0), refusal: /10000/ },
  "a condition's depth": {
    value: 190,
    attempt: (size) => holds(`${"(".repeat(size)}true${")".repeat(size)}`, 1, 0),
    refusal: /200 levels/,
  },
  "a condition's steps": {
    value: 2000,
    attempt: (size) => holds(`all(1..${size}, all(1..400, # > 0))`, 1, 0),
    refusal: /5000000 steps|memory budget/,
    isSlow: true,
  },
  "a condition's list entries": {
    value: 999_000,
    attempt: (size) => holds(`len(1..${size}) > 0`, 1, 0),
    refusal: /memory budget/,
  },
  "a pattern's characters": {
    value: 1000,
    attempt: (size) => holds("'a' matches result", "a".repeat(size), 0),
    refusal: /1000 characters/,
  },
  "the characters that a pattern folds": {
    value: 90_000,
    attempt: (size) => holds("'m' matches result", folded(size), 0),
    refusal: /5000000 steps/,
  },
  "the values that .. visits": {
    value: 19,
    attempt: (size) =>
      findAll(
        parseTemplate("{..}".repeat(size)),
        times(100_000, () => 1),
      ),
    refusal: /visits more than 2000000/,
  },
  "the values that a filter fails on": {
    value: 80_000,
    attempt: (size) =>
      findAll(
        parseTemplate("{$[?(@.a)]}"),
        times(size, () => 1),
      ),
    refusal: /visits more than 2000000/,
    isSlow: true,
  },
  "a reply's bytes": {
    value: 8 * MIB,
    attempt: (size) => replies(1, Buffer.alloc(size, "x")),
    refusal: /more than 8 MiB/,
  },
  "a reply's values": {
    value: 500_000,
    attempt: (size) => replies(1, Buffer.alloc(size, ",")),
    refusal: /more than 524288 values/,
  },
  "the bytes of 100 replies at once": {
    value: 8 * MIB,
    attempt: (size) => replies(100, Buffer.alloc(size, "x")),
    refusal: /more than 8 MiB/,
    isSlow: true,
  },
  "the bytes of 100 compressed replies at once": {
    value: 8 * MIB,
    attempt: (size) => replies(100, gzipped("", "x", size, ""), { "content-encoding": "gzip" }),
    refusal: /more than 8 MiB/,
    isSlow: true,
  },
};
