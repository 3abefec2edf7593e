import { setTimeout as sleep } from "node:timers/promises";
import * as z from "zod";
import { InvalidInput } from "../shared/base/errors.ts";
import { SECOND } from "../shared/base/time.ts";
import { dnsLabel } from "../shared/config/names.ts";
import type { FileSecret } from "../shared/engine/reconciler.ts";
import type { Kind, Placement } from "../shared/kinds/kind.ts";
import type { Cluster, Connect } from "../shared/kubernetes/cluster.ts";
import { apiClient, type ApiClient } from "./api-client.ts";
import { connectAsUser, placementFor, readConfiguration, type Configuration } from "./configuration.ts";
import type { SessionOptions } from "./options.ts";
import { httpTransport, Unreachable } from "./remote/transport.ts";
import { note } from "./terminal/output.ts";

/** The configuration, and the clusters that the user's own credentials reach. */
export interface LocalAccess extends Configuration {
  /** `stated` is the namespace in the user's file, if it has one. */
  place(kind: Kind, stated?: string): Placement;
  /** For what a command reads before it starts a run. */
  cluster(name: string): Promise<Cluster>;
}

/** Where a command's runs happen: on the embedded runtime, or behind `--url`. */
export interface Session extends LocalAccess {
  /** Absent on the embedded runtime. */
  readonly url?: string;
  /** Whether Ctrl-C stops a run behind `url` too. */
  readonly stopOnInterrupt?: boolean;
  readonly api: ApiClient;
  /** Resolves when it is worth reading a run again. */
  pause(): Promise<void>;
}

interface SessionExtras {
  readonly secrets?: readonly FileSecret[];
  /** Changes the configuration for this one command, as `chaos run` does where there is no file. */
  readonly adjust?: (configuration: Configuration) => Configuration;
}

export function localAccess(configuration: Configuration, options: SessionOptions): LocalAccess & { connect: Connect } {
  const connect = connectAsUser(configuration, options);
  return {
    ...configuration,
    connect,
    place: (kind, stated) => placementFor(configuration, options, kind, stated),
    cluster: (name) => connect(name, new AbortController().signal),
  };
}

/** Opens a session for `work`. On the embedded runtime it returns once every run has ended and cleaned up. */
export async function withSession<Result>(
  options: SessionOptions,
  { secrets = [], adjust = (configuration) => configuration }: SessionExtras,
  work: (session: Session) => Promise<Result>,
): Promise<Result> {
  if (options.url && secrets.length > 0) {
    throw new InvalidInput(
      "a Secret in a file cannot be used with --url, since it would be stored. Create it in the run's namespace instead.",
    );
  }
  const configuration = await withServedClusters(adjust(await readConfiguration(options)), options);
  const common = localAccess(configuration, options);
  if (options.notify) checkNotify(configuration, options);

  if (options.url) {
    return work({
      ...common,
      url: options.url,
      stopOnInterrupt: options.stopOnInterrupt,
      api: apiClient(httpTransport(options.url)),
      pause: () => sleep(SECOND),
    });
  }

  const { oneCommandRuntime } = await import("./local/one-command.ts");
  const runtime = await oneCommandRuntime({
    // Trying a template on a laptop must not tell the whole team.
    config: options.notify ? configuration.config : { ...configuration.config, notifications: undefined },
    connect: common.connect,
    environment: { deployed: false, ephemeral: true, env: configuration.env, secrets },
  });
  try {
    return await work({ ...common, api: apiClient(runtime.transport), pause: runtime.pause });
  } finally {
    await runtime.close();
  }
}

function checkNotify({ config, file }: Configuration, { url }: SessionOptions): void {
  if (url) note(`--notify changes nothing: ${url} notifies the targets of its own configuration.`);
  else if (!config.notifications?.length)
    throw new InvalidInput(
      `there is nobody to notify: list targets under "notifications" in ${file ?? "podless.yaml"}`,
    );
}

const servedClusters = z.object({
  summaries: z.array(z.object({ name: dnsLabel, kinds: z.array(z.string()), namespaces: z.array(z.string()) })),
});

/** Asks the server for its clusters. An older one does not tell, nor does one to a caller who may only start runs. */
export async function withServedClusters(
  configuration: Configuration,
  { url }: SessionOptions,
): Promise<Configuration> {
  if (!url || configuration.served) return configuration;
  const reply = await remoteApi({ url })
    .request({ method: "GET", path: "/v1/clusters" })
    .catch((error: unknown) => {
      if (error instanceof Unreachable) throw error;
    });
  return { ...configuration, served: servedClusters.safeParse(reply).data?.summaries };
}

/** The client for commands that only read or stop runs, which a stack or `serve` must be keeping. */
export function remoteApi({ url }: { url?: string }): ApiClient {
  if (!url) {
    throw new InvalidInput(
      "runs are kept by a deployed stack or by podless serve: give its address with --url or PODLESS_URL",
    );
  }
  return apiClient(httpTransport(url));
}
