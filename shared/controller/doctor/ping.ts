// Whether an API server reaches our webhooks. Their failures are ignored, so no write would ever show that it does not.

import type { Config } from "../../config/config.ts";
import { PREFIX } from "../../config/names.ts";
import type { Cluster } from "../../kubernetes/cluster.ts";
import { pathOf } from "../../kubernetes/paths.ts";
import { EVENTS } from "../../kubernetes/resources.ts";
import { PONG } from "../../server/admission-review.ts";

/** As their paths end. */
export const WEBHOOKS = ["changes", "pods"] as const;
export type Webhook = (typeof WEBHOOKS)[number];

/** Long enough for a cold start, which the real webhooks do not wait for. */
export const PING_TIMEOUT_SECONDS = 10;

/** The labels of an Event whose dry run calls one webhook of one installation. */
export function pingLabels({ instanceId }: Config, webhook: Webhook): Record<string, string> {
  return { [`${PREFIX}ping`]: `${instanceId}.${webhook}` };
}

/** Returns the webhooks that answered, or `undefined` if the API server would not try. Nothing is stored. */
export async function pingWebhooks(cluster: Cluster, config: Config, listed: string): Promise<Webhook[] | undefined> {
  const namespace = listed === "*" ? "default" : listed;
  const ping = async (webhook: Webhook): Promise<Webhook[]> => {
    const metadata = { name: "podless-ping", namespace, labels: pingLabels(config, webhook) };
    const { status, headers } = await cluster.request({
      method: "POST",
      path: `${pathOf(cluster.name, EVENTS, { namespace })}?dryRun=All`,
      headers: { "content-type": "application/json" },
      body: JSON.stringify({ metadata, involvedObject: { namespace } }),
      timeoutMs: (PING_TIMEOUT_SECONDS + 5) * 1000,
    });
    if (status !== 201) throw new Error(`the dry run was answered with ${status}`);
    return headers.warning?.includes(PONG) ? [webhook] : [];
  };
  return Promise.all(WEBHOOKS.map(ping)).then(
    (reached) => reached.flat(),
    () => undefined,
  );
}
