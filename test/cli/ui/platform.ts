import { openDatabase } from "../../../cli/local/database.ts";
import { servedEndpoints } from "../../../cli/local/serve.ts";
import { endpointListener, listenOnLoopback } from "../../../cli/local/loopback-server.ts";
import { embeddedRuntime } from "../../../cli/local/runtime.ts";
import { configSchema } from "../../../shared/config/config.ts";
import type { Item } from "../../../shared/engine/item.ts";
import { SILENT_LOG } from "../../../shared/base/log.ts";
import { startCli } from "../../lab/cli.ts";

const CLUSTERS = {
  staging: { analysis: {} },
  prod: { analysis: {}, stageHealth: {}, helmTest: {}, chaos: { groups: [{ karpenter: "general" }] }, podScaler: {} },
};

/**
 * The platform of `serve` holding `items`, and the built `podless ui` in front of it. Nothing wakes those runs, so one
 * that is under way stays so. A run that is started through the API really runs.
 */
export async function startDashboard(items: readonly Item[] = []) {
  const runtime = embeddedRuntime(await openDatabase(), {
    config: configSchema.parse({ clusters: CLUSTERS }),
    connect: () => Promise.reject(new Error("this test has no cluster")),
    environment: { deployed: false, env: {}, secrets: [] },
    log: SILENT_LOG,
    publisher: { publish: async () => undefined },
  });
  for (const item of items) await runtime.store.write(item, undefined);
  const listener = endpointListener(
    servedEndpoints(runtime, async () => "key"),
    SILENT_LOG,
  );
  let api = await listenOnLoopback(0, listener);
  const ui = startCli(["ui", "--port", "0", "--url", api.url]);
  const [, url] = await ui.printed(/dashboard is at (\S+)\n/);
  return {
    url: url!,
    apiUrl: api.url,
    runtime,
    ui,
    disconnect: () => api.close(),
    reconnect: async () => void (api = await listenOnLoopback(Number(new URL(api.url).port), listener)),
    async stop() {
      await ui.stop();
      api.close();
      await runtime.close();
    },
  };
}
