import { messageOf } from "../../shared/base/errors.ts";
import { SECOND, type Instant } from "../../shared/base/time.ts";
import { namespacesOf, requireCluster } from "../../shared/config/lookup.ts";
import { checkAdoption, checkOtherInstances } from "../../shared/controller/doctor/adoption.ts";
import { tryCheck } from "../../shared/controller/doctor/check.ts";
import { EgressClient } from "../../shared/egress/client.ts";
import { destinationsFor, type Destination } from "../../shared/egress/destinations.ts";
import type { Http } from "../../shared/egress/http.ts";
import { queryInstant } from "../../shared/egress/prometheus.ts";
import type { CheckContext, CheckResult, Environment } from "../../shared/engine/reconciler.ts";
import { instanceLabels } from "../../shared/kinds/analysis-run/spec.ts";
import { checkArgoRollouts } from "./doctor-argo.ts";

const TIMEOUT_MS = 8 * SECOND;

/** For `doctor`: whether each Prometheus answers, whether a labelled run is waiting, and what Argo can do. */
export async function doctor(environment: Environment, cluster: string, context: CheckContext): Promise<CheckResult[]> {
  const labels = instanceLabels(context.config);
  return [
    ...(await checkAddresses(environment, cluster, context)),
    await checkAdoption(cluster, labels, context),
    ...(await checkOtherInstances(cluster, context)),
    ...(await tryCheck("argo rollouts", () => checkArgoRollouts(cluster, context))),
  ];
}

/** Tries each address in a cluster's `egress` by the way that a run would take. */
export function checkAddresses(
  environment: Environment,
  cluster: string,
  context: CheckContext,
): Promise<CheckResult[]> {
  const [namespace = "default"] = namespacesOf(requireCluster(context.config, cluster)).filter((name) => name !== "*");
  const http = new EgressClient(environment).client({ cluster, namespace, context });
  const destinations = destinationsFor(context.config, cluster).filter(({ aws }) => aws?.service !== "monitoring");
  return Promise.all(destinations.map((destination) => checkAddress(http, destination, environment, context.now())));
}

/** The list does not say which addresses are a Prometheus, so each is sent a query, and any answer tells something. */
async function checkAddress(
  http: Http,
  { url, sigv4, service }: Destination,
  environment: Environment,
  now: Instant,
): Promise<CheckResult> {
  const check = "egress";
  const address = url.href.replace(/\/$/, "");
  let status: number | undefined;
  const readOnly: Http = async (request) => {
    // It may be no Prometheus, and must not be posted to. This answer has the query sent again as a GET.
    if (request.method !== "GET") return { status: 405, body: "", quote: String };
    const response = await http(request);
    status = response.status;
    return response;
  };
  try {
    await queryInstant(readOnly, { address, timeoutMs: TIMEOUT_MS, authentication: { sigv4 } }, "vector(1)", now);
    return { check, outcome: "ok", message: `${address} answers a Prometheus query` };
  } catch (error) {
    const message = messageOf(error).includes(url.origin) ? messageOf(error) : `${address}: ${messageOf(error)}`;
    if (status === undefined) {
      const remedy = service
        ? serviceRemedy(message)
        : `Check the address${environment.deployed ? ', and that "vpc" in podless.yaml gives the functions a route to it' : ""}.`;
      return { check, outcome: "failed", message, remedy };
    }
    if (status >= 500) return { check, outcome: "failed", message, remedy: "It is reached, but is not working." };
    if (sigv4 && (status === 401 || status === 403)) {
      return { check, outcome: "failed", message, remedy: "Let the role that signs query this address." };
    }
    const said = status === 401 || status === 403 ? "wants credentials" : "is no Prometheus at that path";
    return { check, outcome: "warning", message: `${address} is reached, but ${said} (HTTP ${status})` };
  }
}

/** A packet that a security group or a NetworkPolicy drops gets no answer, so the API server's call only hangs. */
function serviceRemedy(failure: string): string {
  return /no answer|timeout|timed out/i.test(failure)
    ? "The control plane cannot reach the Service's pods. Let the cluster's security group into the nodes' on the pods' port, and allow that port in any NetworkPolicy that selects them."
    : "Check the Service's name and port, that it has ready pods, and that the control plane may reach them on that port.";
}
