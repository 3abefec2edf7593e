import { randomBytes } from "node:crypto";
import { existsSync } from "node:fs";
import { readFile, rename, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { admissionEndpoints } from "../../functions/admission/index.ts";
import { clusterEndpoints, recommendationEndpoints, runEndpoints } from "../../functions/api/index.ts";
import { ingestEndpoints } from "../../functions/ingest/index.ts";
import { DEFINITIONS } from "../../functions/registry.ts";
import { watchesIn } from "../../shared/engine/definition.ts";
import { messageSchema } from "../../shared/engine/messages.ts";
import type { Publisher, Runtime } from "../../shared/engine/ports.ts";
import { KINDS } from "../../shared/kinds/kinds.ts";
import type { Endpoint } from "../../shared/server/endpoints.ts";
import type { HookKey } from "../../shared/server/hook-token.ts";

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

/** Stands in for the bus's rules, by sending a change to each reconciler that watches its kind. */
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
