import type { Host } from "../../../shared/engine/host.ts";
import { Network, type NetworkOptions } from "../../../shared/http/network.ts";
import { keyOf } from "../../../shared/kinds/run-id.ts";
import { credentialsFor } from "./credentials.ts";
import type { Inquiry } from "./provider.ts";

interface Occasion extends Pick<Inquiry, "run" | "metric" | "taken" | "context"> {
  /** The values of the run's secret arguments. */
  readonly secrets?: readonly string[];
  /** The cluster whose `egress` and Services are used, if not the run's own. Credentials stay the run's. */
  readonly via?: string;
}

export type Inquire = (occasion: Occasion) => Inquiry;

/** Make one for a process: its inquiries share sockets and tokens. */
export function inquirer(host: Host, options?: NetworkOptions): Inquire {
  const network = new Network(host, options);
  return ({ secrets, via, ...occasion }) => {
    const { cluster, namespace } = keyOf(occasion.run.id);
    const caller = { cluster, namespace, context: occasion.context, secrets };
    const http = network.client({ ...caller, cluster: via ?? cluster });
    return { ...occasion, host, via: via ?? cluster, http, credentials: credentialsFor(caller, host) };
  };
}
