import { join } from "node:path";
import type { Construct } from "constructs";
import { DEFINITIONS } from "../functions/registry.ts";
import type { ConfigInput } from "../shared/config/config.ts";
import { checkConfig } from "./check-config.ts";
import { ClusterAccess } from "./cluster-access.ts";
import { type Catalog, Installation } from "./installation.ts";

/** The functions in this package. */
export const SHIPPED: Catalog = { definitions: DEFINITIONS, bundles: join(import.meta.dirname, "../dist/functions") };

/** The keys of `podless.yaml`. Only `vpc` and `alarmTopic` may refer to other constructs. */
export type PodlessProps = ConfigInput;

/** The whole service. Each EKS cluster also needs a `PodlessAccess`, in its own account and Region. */
export class Podless extends Installation {
  constructor(scope: Construct, id: string, props: PodlessProps = {}) {
    super(scope, id, props, SHIPPED);
  }
}

export interface PodlessAccessProps {
  /** The same as was given to `Podless`. */
  readonly config: PodlessProps;
  /** A name under its `clusters`. */
  readonly cluster: string;
}

/**
 * Lets the functions into one EKS cluster. It trusts those in `config.account`, by default its own account, and does
 * not refer to their stack, so the two can be deployed in either order and by different teams.
 */
export class PodlessAccess extends ClusterAccess {
  constructor(scope: Construct, id: string, { config: input, cluster }: PodlessAccessProps) {
    const config = checkConfig(input, DEFINITIONS);
    super(scope, id, { config, cluster, definitions: DEFINITIONS });
  }
}
