import { installCommand, type ProbeReport } from "../../../shared/controller/doctor/check.ts";
import { WEBHOOKS, type Webhook } from "../../../shared/controller/doctor/ping.ts";
import type { CheckResult } from "../../../shared/engine/reconciler.ts";
import { httpTransport } from "../../remote/transport.ts";
import type { ClusterInstallation } from "../manifests/manifest.ts";
import { changeFeed, podScaler } from "../manifests/webhooks.ts";
import type { Stack } from "../stack.ts";

const check = "webhook calls";
const MAKERS = { changes: changeFeed, pods: podScaler };

/**
 * Judges the functions' pings. `applied` is the installation if its webhooks were seen to be in place, false if they
 * were seen not to be, which has its own finding, and absent if the cluster cannot be seen from here.
 */
export async function checkWebhookCalls(
  stack: Stack,
  { cluster }: ClusterInstallation,
  reports: readonly ProbeReport[],
  applied: ClusterInstallation | false | undefined,
): Promise<CheckResult[]> {
  if (applied === false) return [];
  const pings = reports.flatMap(({ webhooks }) => (webhooks ? [webhooks] : []));
  if (pings.length === 0)
    return applied
      ? [
          {
            check,
            outcome: "skipped",
            message: "no function could ping them, which takes the right to create an Event",
          },
        ]
      : [];
  const reached = WEBHOOKS.filter((webhook) => pings.flat().includes(webhook));
  const ok = {
    check,
    outcome: "ok",
    message: `the API server reaches the webhook for ${reached.join(" and for ")}`,
  } as const;
  if (!applied) {
    const remedy = `If they are not installed, run: ${installCommand(cluster)} --url URL`;
    return [
      reached.length > 0 ? ok : { check, outcome: "warning", message: "the API server reaches no webhook", remedy },
    ];
  }
  const missed = WEBHOOKS.filter((webhook) => !reached.includes(webhook) && MAKERS[webhook](applied).length > 0);
  return missed.length === 0 ? [ok] : Promise.all(missed.map((webhook) => diagnose(stack, applied, webhook)));
}

/** The API server tells nothing of a call whose failure it ignores, so the same call is made from here. */
async function diagnose(stack: Stack, { cluster, hooks }: ClusterInstallation, webhook: Webhook): Promise<CheckResult> {
  const request = { uid: "ping", kind: { version: "v1", kind: "Event" }, operation: "CREATE", dryRun: true };
  const { status } = await httpTransport(stack.url)({
    method: "POST",
    path: `/hooks/${cluster}/${hooks?.token ?? ""}/${webhook}`,
    headers: { "content-type": "application/json" },
    body: JSON.stringify({ apiVersion: "admission.k8s.io/v1", kind: "AdmissionReview", request }),
  });
  const [cause, remedy] =
    status === 200
      ? [
          "though the webhook answers from here",
          `The control plane needs a route to the API's address, and must trust its certificate. If the address has changed, run: ${installCommand(cluster)} --url URL`,
        ]
      : status === 404
        ? [
            `because the API has no route POST /hooks/{cluster}/{token}/${webhook}`,
            "Deploy again, and mend what `npx cdk drift` shows.",
          ]
        : [
            `and a call from here is answered with ${status}`,
            "Read the API's access log, and the log of the webhook's function.",
          ];
  return {
    check,
    outcome: "failed",
    message: `the API server does not reach the webhook for ${webhook}, ${cause}`,
    remedy,
  };
}
