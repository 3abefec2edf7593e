import { lookup } from "node:dns/promises";
import { messageOf } from "../../../shared/base/errors.ts";
import { formatDuration, SECOND } from "../../../shared/base/time.ts";
import { TimeoutError, withTimeout } from "../../../shared/base/timeout.ts";
import { isHttpUrl, type SecretValue, type Target } from "../../../shared/config/notifications.ts";
import type { WireResponse } from "../../../shared/egress/http.ts";
import { Redaction, urlParts } from "../../../shared/egress/redaction.ts";
import { toWireRequest } from "../../../shared/egress/request.ts";
import { Sockets } from "../../../shared/egress/sockets.ts";
import type { Context, Environment } from "../../../shared/engine/reconciler.ts";
import { sendToGitHub } from "./github.ts";
import { sendToSlack } from "./slack.ts";
import { DeliveryError, type Outgoing, type Receipt, type TargetContext, type TargetRequest } from "./target.ts";
import { sendToTeams } from "./teams.ts";
import { sendToWebhook } from "./webhook.ts";

const REQUEST_TIMEOUT = 10 * SECOND;
/** A page of a pull request's comments is the largest reply. */
const MAX_REPLY_BYTES = 8 * 2 ** 20;

/** Makes one attempt. What it throws holds no address and no credential. */
export type Send = (
  target: Target,
  outgoing: Outgoing,
  context: Pick<Context, "now" | "signal" | "config">,
) => Promise<Receipt>;

export function sender({ env }: Environment): Send {
  // A target's address comes from the operator's configuration and never from a spec, so it may be a private one.
  const sockets = new Sockets((name) => lookup(name, { all: true }), { publicOnly: false, env });

  return async (target, outgoing, { now, signal, config }) => {
    const redaction = new Redaction();
    async function reveal(given: SecretValue): Promise<string> {
      const value = await readValue(given, env, signal);
      redaction.add(value, ...urlParts(value));
      return value;
    }
    const request = (wanted: TargetRequest): Promise<WireResponse> => exchange(sockets, wanted, signal);
    try {
      return await deliver(target, outgoing, { now, signal, instanceId: config.instanceId, reveal, request });
    } catch (error) {
      throw new DeliveryError(redaction.quote(messageOf(error)), error instanceof DeliveryError ? error : {});
    }
  };
}

async function deliver(target: Target, outgoing: Outgoing, context: TargetContext): Promise<Receipt> {
  const { slack, teams, webhook, github, sns } = target;
  if (slack) return sendToSlack(slack, outgoing, context);
  if (teams) return sendToTeams(teams, outgoing, context);
  if (webhook) return sendToWebhook(webhook, outgoing, context);
  if (github) return sendToGitHub(github, outgoing, context);
  if (sns) return (await import("./sns.ts")).sendToSns(sns, outgoing, context);
  throw new Error(`the target "${target.name}" names no service`);
}

/** A value as people store it often ends in a newline. A secret that cannot be read may be mended, so that is retried. */
async function readValue(given: SecretValue, env: Environment["env"], signal: AbortSignal): Promise<string> {
  if (typeof given === "string") return given.trim();
  const { secret, env: name = "" } = given;
  const value = secret
    ? await (await import("../../../shared/aws-auth/secrets-manager.ts")).readAwsSecret(secret, signal)
    : env[name];
  if (value?.trim()) return value.trim();
  const message = secret ? `the secret "${secret}" is empty` : `the environment variable ${name} is not set`;
  throw new DeliveryError(message, { permanent: true });
}

async function exchange(sockets: Sockets, wanted: TargetRequest, parent: AbortSignal): Promise<WireResponse> {
  const { method = "POST", url, body } = wanted;
  if (!isHttpUrl(url)) {
    const message =
      "the address is not a URL that starts with https:// or http://. A secret must hold it alone, not JSON";
    throw new DeliveryError(message, { permanent: true });
  }
  const headers = {
    ...(body !== undefined && { "content-type": "application/json; charset=utf-8" }),
    ...wanted.headers,
  };
  const wire = toWireRequest({ method, url, headers, body, timeoutMs: REQUEST_TIMEOUT });
  // A request on a kept socket is sent again if that breaks, which could post a message twice.
  const once = { ...wire, headers: { ...wire.headers, connection: "close" } };
  const limits = { timeoutMs: REQUEST_TIMEOUT, maxBytes: MAX_REPLY_BYTES, insecure: false };
  try {
    return await withTimeout(REQUEST_TIMEOUT, (signal) => sockets.exchange(once, { ...limits, signal }), parent);
  } catch (error) {
    const message =
      error instanceof TimeoutError
        ? `the server did not answer within ${formatDuration(REQUEST_TIMEOUT)}`
        : messageOf(error).replace(wire.url.origin, "the server");
    throw new DeliveryError(message, {});
  }
}
