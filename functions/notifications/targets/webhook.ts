import { createHmac } from "node:crypto";
import { SECOND } from "../../../shared/base/time.ts";
import type { Target } from "../../../shared/config/notifications.ts";
import { checkReply, type Outgoing, type Receipt, type TargetContext } from "./target.ts";

const ENCODED_KEY_PREFIX = "whsec_";

/** Posts the bus's event with the headers of Standard Webhooks, so that its libraries can verify it. */
export async function sendToWebhook(
  { url, signingKey }: NonNullable<Target["webhook"]>,
  { id, event }: Outgoing,
  { reveal, request, now }: TargetContext,
): Promise<Receipt> {
  const body = JSON.stringify(event);
  const seconds = String(Math.floor(now() / SECOND));
  const key = signingKey === undefined ? undefined : await reveal(signingKey);
  const headers = {
    "webhook-id": id,
    "webhook-timestamp": seconds,
    ...(key !== undefined && { "webhook-signature": signature(key, `${id}.${seconds}.${body}`) }),
  };
  const reply = await request({ url: await reveal(url), headers, body });
  checkReply("the webhook", reply, now());
  return { message: `the webhook answered ${reply.status}` };
}

function signature(key: string, content: string): string {
  const bytes = key.startsWith(ENCODED_KEY_PREFIX) ? Buffer.from(key.slice(ENCODED_KEY_PREFIX.length), "base64") : key;
  return `v1,${createHmac("sha256", bytes).update(content).digest("base64")}`;
}
