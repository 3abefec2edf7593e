import { start } from "./child.ts";
import { scratchFile, scratchFolder } from "./folders.ts";
import { freePort } from "./ports.ts";
import { programPath } from "./programs.ts";
import { remoteWriteBody, type Series } from "./remote-write.ts";

export type { Series };

interface PrometheusOptions {
  /** For each job's name, the URL of its metrics. The start then takes five seconds more, until each is scraped. */
  scrape?: Readonly<Record<string, string>>;
  scrapeInterval?: string;
  history?: readonly Series[];
  flags?: readonly string[];
}

export type Prometheus = Awaited<ReturnType<typeof startPrometheus>>;

/** A real Prometheus on loopback. */
export async function startPrometheus(options: PrometheusOptions = {}) {
  const address = `127.0.0.1:${await freePort()}`;
  const url = `http://${address}`;
  const jobs = Object.entries(options.scrape ?? {}).map(([name, target]) => {
    const { host, pathname } = new URL(target);
    const path = pathname === "/" ? "/metrics" : pathname;
    return { job_name: name, metrics_path: path, static_configs: [{ targets: [host] }] };
  });
  const config = { global: { scrape_interval: options.scrapeInterval ?? "1s" }, scrape_configs: jobs };
  const server = start(await programPath("prometheus"), [
    `--config.file=${scratchFile("prometheus.yml", config)}`,
    `--web.listen-address=${address}`,
    `--web.external-url=${url}`,
    "--web.enable-remote-write-receiver",
    `--storage.tsdb.path=${scratchFolder("prometheus")}`,
    // It refuses samples that are half a block older than its newest, so one block must hold all of a test's history.
    "--storage.tsdb.min-block-duration=2y",
    "--storage.tsdb.max-block-duration=2y",
    "--storage.tsdb.retention.time=10y",
    ...(options.flags ?? []),
  ]);

  /** The `result` of an instant query, now or at a time in milliseconds. */
  async function query(promql: string, atMs?: number): Promise<any> {
    const parameters = new URLSearchParams({ query: promql, ...(atMs !== undefined && { time: `${atMs / 1000}` }) });
    const reply: any = await (await fetch(`${url}/api/v1/query`, { method: "POST", body: parameters })).json();
    if (reply.status !== "success") throw new Error(`Prometheus refused ${promql}: ${reply.error}`);
    return reply.data.result;
  }

  /** Adds samples of up to a year ago. Those of one series must come oldest first, from one call to the next too. */
  async function load(history: readonly Series[]) {
    const headers = { "content-type": "application/x-protobuf", "content-encoding": "snappy" };
    for (let from = 0; from < history.length; from += 100) {
      const body = remoteWriteBody(history.slice(from, from + 100));
      const reply = await fetch(`${url}/api/v1/write`, { method: "POST", headers, body });
      if (!reply.ok) throw new Error(`Prometheus refused the history: ${await reply.text()}`);
    }
  }

  try {
    await server.until(async () => (await fetch(`${url}/-/ready`)).ok);
    if (jobs.length > 0) {
      await server.until(async () => (await query("up == 1")).length === jobs.length, "every target's first scrape");
    }
    await load(options.history ?? []);
  } catch (error) {
    await server.stop();
    throw error;
  }
  return { url, query, load, stop: () => server.stop() };
}
