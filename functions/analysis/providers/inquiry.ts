import type { Host } from "../../../shared/engine/host.ts";
import { Network, type NetworkOptions } from "../../../shared/http/network.ts";
import { keyOf } from "../../../shared/kinds/run-id.ts";
import { credentialsFor } from "./credentials.ts";
import type { Inquiry } from "./provider.ts";

interface Occasion extends Pick<Inquiry, "run" | "metric" | "taken" | "context"> {
  /** The values of the run's secret arguments. */
  readonly secrets?: readonly string[];
}

export type Inquire = (occasion: Occasion) => Inquiry;

/** Make one for a process: its inquiries share sockets and tokens. */
export function inquirer(host: Host, options?: NetworkOptions): Inquire {
  const network = new Network(host, options);
  return ({ secrets, ...occasion }) => {
    const { cluster, namespace } = keyOf(occasion.run.id);
    const caller = { cluster, namespace, context: occasion.context, secrets };
    return { ...occasion, host, http: network.client(caller), credentials: credentialsFor(caller, host) };
  };
}
