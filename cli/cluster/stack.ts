import { setTimeout as sleep } from "node:timers/promises";
import * as z from "zod";
import { SECOND } from "../../shared/base/time.ts";
import type { ProbeReport } from "../../shared/controller/doctor/check.ts";
import { checkResultSchema } from "../../shared/engine/reconciler.ts";
import { remoteApi } from "../session.ts";

/** Long enough for a cold function to give up on a cluster that does not answer. */
const PROBE_TIMEOUT_MS = 60 * SECOND;

const description = z.object({
  instanceId: z.string(),
  clusters: z.array(z.string()),
  notifications: z.array(z.string()).default([]),
});
const answers = z.object({
  reports: z.array(z.object({ function: z.string(), findings: z.array(checkResultSchema) })),
  waitingFor: z.array(z.string()),
});

/** What a deployed stack, or `serve`, tells of its clusters. */
export interface Stack {
  describe(): Promise<z.output<typeof description>>;
  hookToken(cluster: string): Promise<string>;
  /** Has each function try the cluster. `waitingFor` names the kinds whose function did not answer in time. */
  probe(cluster: string): Promise<{ readonly reports: readonly ProbeReport[]; readonly waitingFor: readonly string[] }>;
}

export function stackAt(url: string): Stack {
  const api = remoteApi({ url });
  async function ask<Reply>(
    method: "GET" | "POST",
    parts: readonly string[],
    schema: z.ZodType<Reply>,
  ): Promise<Reply> {
    const path = ["/v1/clusters", ...parts.map(encodeURIComponent)].join("/");
    const { data } = schema.safeParse(await api.request({ method, path }));
    if (data === undefined) throw new Error(`the reply to ${path} is not from podless. Is the URL right?`);
    return data;
  }

  return {
    describe: () => ask("GET", [], description),
    hookToken: async (cluster) => (await ask("GET", [cluster, "hook-token"], z.object({ token: z.hex() }))).token,
    async probe(cluster) {
      const { id } = await ask("POST", [cluster, "probes"], z.object({ id: z.string() }));
      const deadline = Date.now() + PROBE_TIMEOUT_MS;
      for (let pause = SECOND / 8; ; pause = Math.min(pause * 2, 2 * SECOND)) {
        await sleep(pause);
        const reply = await ask("GET", [cluster, "probes", id], answers);
        if (reply.waitingFor.length === 0 || Date.now() > deadline) return reply;
      }
    },
  };
}
