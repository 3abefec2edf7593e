import { connectLocal } from "../../../cli/cluster/connect.ts";
import { configSchema, type ConfigInput } from "../../../shared/config/config.ts";

export const NEVER = new AbortController().signal;

type ClusterInput = NonNullable<ConfigInput["clusters"]>[string];

/** A configuration whose one cluster is "prod". */
export const prodConfig = (prod: ClusterInput = {}) => configSchema.parse({ clusters: { prod } });

/** The real client, by a kubeconfig. */
export const clientFor = (file: string, signal = NEVER) =>
  connectLocal(prodConfig(), { env: { KUBECONFIG: file } })("prod", signal);

export async function collect<Item>(items: AsyncIterable<Item>) {
  const all: Item[] = [];
  for await (const item of items) all.push(item);
  return all;
}

export const namesOf = async (objects: AsyncIterable<{ metadata: { name: string } }>) =>
  (await collect(objects)).map(({ metadata }) => metadata.name);

/** A log that keeps its messages. */
export function recordingLog() {
  const lines: string[] = [];
  const keep = (message: string) => void lines.push(message);
  return { lines, info: keep, warn: keep, error: keep };
}
