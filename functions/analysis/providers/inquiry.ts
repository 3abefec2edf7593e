import type { Environment } from "../../../shared/engine/host.ts";
import { EgressClient, type EgressOptions } from "../../../shared/http/network.ts";
import { keyOf } from "../../../shared/kinds/run-id.ts";
import { credentialsFor } from "./credentials.ts";
import type { ProviderContext } from "./provider.ts";

interface MeasurementTarget extends Pick<ProviderContext, "run" | "metric" | "taken" | "context"> {
  /** The values of the run's secret arguments. */
  readonly secrets?: readonly string[];
  /** The cluster whose `egress` and Services are used, if not the run's own. Credentials stay the run's. */
  readonly via?: string;
}

export type ProviderContextFactory = (occasion: MeasurementTarget) => ProviderContext;

/** Make one for a process: its inquiries share sockets and tokens. */
export function providerContextFactory(environment: Environment, options?: EgressOptions): ProviderContextFactory {
  const network = new EgressClient(environment, options);
  return ({ secrets, via, ...occasion }) => {
    const { cluster, namespace } = keyOf(occasion.run.id);
    const caller = { cluster, namespace, context: occasion.context, secrets };
    const http = network.client({ ...caller, cluster: via ?? cluster });
    return { ...occasion, environment, via: via ?? cluster, http, credentials: credentialsFor(caller, environment) };
  };
}
