import { createHmac, timingSafeEqual } from "node:crypto";
import type { Config } from "../config/config.ts";
import { clusterConfig } from "../config/lookup.ts";
import { ApiError, type WebRequest } from "./endpoints.ts";

/** Gives the installation's one secret. Every cluster's tokens derive from it, so a fleet needs no more storage. */
export type HookKey = () => Promise<string>;

/** The tokens that a cluster's webhooks may carry, starting with the one to hand out. None for an unknown cluster. */
export async function hookTokens(config: Config, key: HookKey, cluster: string): Promise<string[]> {
  const settings = clusterConfig(config, cluster);
  if (!settings) return [];
  const secret = await key();
  return (settings.hookTokens ?? [1]).map((version) =>
    createHmac("sha256", secret).update(`${cluster}/${version}`).digest("hex"),
  );
}

/** Authenticates a request under `/hooks/{cluster}/{token}/`. Returns the cluster's name, or throws a 401. */
export async function authenticateHook(config: Config, key: HookKey, { params }: WebRequest): Promise<string> {
  const { cluster = "", token = "" } = params;
  const given = Buffer.from(token);
  const matches = (await hookTokens(config, key, cluster))
    .map((accepted) => Buffer.from(accepted))
    .filter((accepted) => accepted.length === given.length && timingSafeEqual(accepted, given));
  // The same answer for an unknown cluster, so that it does not tell which ones exist.
  if (matches.length === 0) throw new ApiError(401, "the token is not this cluster's");
  return cluster;
}
