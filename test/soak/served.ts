import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Attributes } from "../../shared/lambda/run-attributes.ts";
import type { Child } from "../lab/child.ts";
import { startCli } from "../lab/cli.ts";
import { eventually } from "../lab/eventually.ts";
import { scratchFolder } from "../lab/folders.ts";
import { freePort } from "../lab/ports.ts";
import { startStoreProxy, type StoreFault } from "./store-proxy.ts";

interface Options {
  config: string;
  fault: () => StoreFault | undefined;
  stored: (item: Attributes) => void;
  /** Told of every item after each start. It may be older than one that `stored` was told of. */
  missed: (item: Attributes) => void;
}

export type Served = Awaited<ReturnType<typeof startServed>>;

/** The built `podless serve`, on one port and one data folder through all of its lives. */
export async function startServed({ config, fault, stored, missed }: Options) {
  const [port, data] = [await freePort(), scratchFolder("data")];
  const lives: Child[] = [];
  const crashes: string[] = [];
  let proxy: Awaited<ReturnType<typeof startStoreProxy>>;

  async function launch() {
    // Opening the store is no part of the engine, and DynamoDB never meets it.
    const isServing = () => child.output.stderr.includes("Serving on");
    proxy = await startStoreProxy({ stored, fault: () => (isServing() ? fault() : undefined) });
    const env = {
      SOAK_STORE_PORT: String(proxy.port),
      NODE_OPTIONS: `--require ${JSON.stringify(join(import.meta.dirname, "detour.cjs"))}`,
    };
    const child = startCli(["serve", "--port", String(port), "--data", data, "--config", config], { env });
    lives.push(child);
    void child.exited.then(({ signal, stderr }) => signal === "SIGKILL" || crashes.push(stderr.slice(-2000)));
    return child;
  }

  async function kill() {
    await lives.at(-1)!.stop("SIGKILL");
    await proxy.stop();
  }

  async function start() {
    await (await launch()).printed(/Serving on/);
    // A kill may have come between a commit and the news of it. The reader's port may still be on its way.
    (await eventually(() => proxy.scan())).forEach(missed);
  }

  /** As a pipeline would: it tries again until there is an answer that is no fault of the server's. */
  function call(method: string, path: string, body?: object, headers: Record<string, string> = {}) {
    const init = { method, headers, body: body && JSON.stringify(body) };
    return eventually(
      async () => {
        const response = await fetch(`http://127.0.0.1:${port}${path}`, init);
        const reply = { status: response.status, body: (await response.json()) as any };
        return reply.status < 500 && reply;
      },
      { what: `an answer to ${method} ${path}`, timeoutMs: 180_000 },
    );
  }

  await start();
  return {
    call,
    kill,
    /** The last words of each life that ended by itself. */
    crashes,
    /** With `cutShortAfterMs`, the first try at starting is killed too. */
    async restart(cutShortAfterMs?: number) {
      await kill();
      if (cutShortAfterMs !== undefined) {
        await launch();
        await sleep(cutShortAfterMs);
        await kill();
      }
      await start();
    },
    /** Starts a run in `scope`, as in "prod/shop", and gives its id. */
    async request(scope: string, kind: string, name: string, spec: object): Promise<string> {
      const apiVersion = kind === "AnalysisRun" ? "argoproj.io/v1alpha1" : "podless.dev/v1alpha1";
      const manifest = { apiVersion, kind, metadata: { name }, spec };
      const key = { "idempotency-key": crypto.randomUUID() };
      const { status, body } = await call("POST", `/v1/runs/${scope}/${kind}`, manifest, key);
      if (status >= 300) throw new Error(`${kind} ${name} was refused: ${body.message}`);
      return body.id;
    },
    scan: (index?: string) => proxy.scan(index),
    /** Whole lines only: a kill may cut one short. */
    events: (): any[] =>
      lives.flatMap(({ output }) => output.stdout.split("\n").slice(0, -1)).map((line) => JSON.parse(line)),
    log: () => lives.map(({ output }) => output.stderr).join(""),
  };
}
