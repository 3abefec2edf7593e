import { randomBytes } from "node:crypto";
import { existsSync } from "node:fs";
import { readFile, rename, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { admissionEndpoints } from "../../functions/admission/endpoints.ts";
import { clusterEndpoints } from "../../functions/api/cluster-endpoints.ts";
import { recommendationEndpoints } from "../../functions/api/recommendation-endpoints.ts";
import { runEndpoints } from "../../functions/api/run-endpoints.ts";
import { DEFINITIONS } from "../../functions/definitions.ts";
import { ingestEndpoints } from "../../functions/ingest/endpoints.ts";
import type { HookKey } from "../../shared/cluster/hook-token.ts";
import { watchesIn } from "../../shared/cluster/rights.ts";
import { messageSchema } from "../../shared/engine/messages.ts";
import type { Runtime } from "../../shared/engine/platform.ts";
import type { Publisher } from "../../shared/engine/ports.ts";
import { KINDS } from "../../shared/kinds/kinds.ts";
import type { Endpoint } from "../../shared/web/route.ts";

/** Every route of the stack, answered in this process. */
export function servedEndpoints(runtime: Runtime, hookKey: HookKey): Endpoint[] {
  const { config, log } = runtime;
  return [
    ...ingestEndpoints({ config, hookKey, log, publisher: changeRules(runtime) }),
    ...admissionEndpoints({ ...runtime, hookKey }),
    ...runEndpoints(runtime, log),
    ...recommendationEndpoints(runtime),
    ...clusterEndpoints(
      runtime,
      hookKey,
      KINDS.map(({ name }) => name),
    ),
  ];
}

/** Made once and kept beside the runs, so that printed webhooks go on working after a restart. */
export async function hookKeyIn(folder: string): Promise<HookKey> {
  const file = join(folder, "hook-key");
  if (!existsSync(file)) {
    await writeFile(`${file}.new`, randomBytes(32).toString("hex"), { mode: 0o600 });
    await rename(`${file}.new`, file);
  }
  const key = await readFile(file, "utf8");
  return () => Promise.resolve(key);
}

/** In the place of the bus's rules: a change goes to each reconciler that watches its kind. */
function changeRules({ config, workQueue }: Runtime): Publisher {
  return {
    async publish(events) {
      for (const change of events
        .map(({ detail }) => messageSchema.parse(detail))
        .filter((message) => message.type === "changed")) {
        for (const definition of DEFINITIONS) {
          const watched = watchesIn(config, definition, change.cluster).some(
            ({ resource }) => resource.kind === change.object.kind,
          );
          if (watched && definition.reconciles) await workQueue.send(definition.reconciles.name, change);
        }
      }
    },
  };
}
