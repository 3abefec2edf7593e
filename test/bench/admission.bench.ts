import { fork } from "node:child_process";
import { once } from "node:events";
import { Agent, request } from "node:http";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { hookTokens } from "../../shared/server/hook-token.ts";
import { configSchema } from "../../shared/config/config.ts";
import { NO_CONSTRAINTS } from "../../shared/right-sizing/constraints.ts";
import { HOOK_KEY, podOf, reviewOf } from "../functions/admission/webhook.ts";
import { eventually } from "../lab/eventually.ts";
import { startHttpServer } from "../lab/http-server.ts";
import { programPath } from "../lab/programs.ts";
import { compare, type Figure } from "./figure.ts";
import { bundleOf, lambdaEnvironment } from "./lambda-environment.ts";

const NAMES = ["app", "proxy"];

/** Both its containers are raised, so each request is answered with a patch and writes a log line. */
function podOfSixKilobytes() {
  const container = (name: string) => ({
    name,
    image: `registry.example.com/shop/${name}:1.24.3`,
    env: Array.from({ length: 36 }, (_, index) => ({
      name: `SETTING_NUMBER_${index}`,
      value: `a-value-for-${name}-${index}`,
    })),
    resources: { requests: { cpu: "100m", memory: "128Mi" }, limits: { memory: "1Gi" } },
    volumeMounts: Array.from({ length: 6 }, (_, index) => ({
      name: `volume-${index}`,
      mountPath: `/etc/shop/${index}`,
    })),
  });
  const entries = (count: number) =>
    Object.fromEntries(Array.from({ length: count }, (_, index) => [`example.com/key-${index}`, `value-${index}`]));
  return podOf({ containers: NAMES.map(container) }, { labels: entries(8), annotations: entries(6) });
}

/** DynamoDB and Secrets Manager, for the few reads that fill the cache. */
async function startAws() {
  const containers = NAMES.map((name) => ({ name, cpu: { recommended: "350m" }, memory: { recommended: "524Mi" } }));
  const values: Record<string, object> = { "-": { checkedAt: Date.now() }, shop: NO_CONSTRAINTS };
  return startHttpServer(async ({ body }) => {
    const { Key } = JSON.parse(body);
    if (!Key) return { json: { SecretString: await HOOK_KEY() } };
    const value = JSON.stringify(values[Key.sk.S] ?? { containers });
    return { json: { Item: { ...Key, formatVersion: { N: "1" }, revision: { S: "1" }, body: { S: value } } } };
  });
}

export async function measure(): Promise<Figure[]> {
  const config = configSchema.parse({ clusters: { prod: { podScaler: { mode: "enforce" } } } });
  const path = `/hooks/prod/${(await hookTokens(config, HOOK_KEY, "prod"))[0]}/pods`;
  const body = JSON.stringify(reviewOf(podOfSixKilobytes()));
  const aws = await startAws();
  const execPath = await programPath("node24");
  const agent = new Agent({ keepAlive: true });
  const env = lambdaEnvironment(config, { AWS_ENDPOINT_URL: aws.url });

  async function serve(...args: string[]) {
    const script = join(import.meta.dirname, "right-sizing/webhook-server.js");
    const child = fork(script, args, { env, execPath, execArgv: [], stdio: ["ignore", "ignore", "inherit", "ipc"] });
    const [port] = await once(child, "message");
    async function admit() {
      const sent = request({ host: "127.0.0.1", port, path, method: "POST", agent }).end(body);
      const reply: any = await json((await once(sent, "response"))[0]);
      if (args.length > 0 && !reply.response.patch) throw new Error(`no patch: ${JSON.stringify(reply)}`);
    }
    return { admit, stop: () => child.kill() };
  }

  const [ours, baseline] = await Promise.all([serve(bundleOf("admission")), serve()]);
  try {
    await eventually(ours.admit);
    const filled = aws.requests.length;
    for (let pod = 0; pod < 100; pod++) await ours.admit();
    const calls = aws.requests.length - filled;
    await compare(3000, ours.admit, baseline.admit);
    const medians = await compare(5000, ours.admit, baseline.admit);
    return [
      {
        name: `Admitting a ${(body.length / 1000).toFixed(1)} KB pod over loopback HTTP`,
        value: medians.ours,
        unit: "ms",
        baseline: { name: "a server that only parses and allows", value: medians.baseline },
        target: 2,
      },
      { name: "AWS calls for the 100 pods after the cache is filled", value: calls, unit: "calls", target: 0 },
    ];
  } finally {
    for (const server of [ours, baseline]) server.stop();
    agent.destroy();
    await aws.stop();
  }
}
