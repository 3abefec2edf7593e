import { join } from "node:path";
import { configSchema } from "../../shared/config/config.ts";
import { ROOT, scratchFile } from "../lab/folders.ts";

export const bundleOf = (name: string) => join(ROOT, "dist/functions", name, "handler.mjs");

/** The heap that Lambda's bootstrap script gives Node. Left to itself, Node would size it by this machine's memory. */
export function lambdaHeap(memoryMb: number) {
  const young = Math.floor(memoryMb / 10);
  return [`--max-semi-space-size=${Math.floor(young / 2)}`, `--max-old-space-size=${memoryMb - young}`];
}

/** Enough of what the stack gives a function for its bundle to load, with AWS on loopback. */
export function lambdaEnvironment(config: object, variables: Record<string, string> = {}) {
  const names = [
    "STACK",
    "TABLE",
    "BUS",
    "QUEUE_ARN",
    "SCHEDULE_GROUP",
    "SCHEDULER_ROLE",
    "ACCOUNT",
    "PARTITION",
    "HOOK_KEY",
  ];
  return {
    AWS_EC2_METADATA_DISABLED: "true",
    AWS_ENDPOINT_URL: "http://127.0.0.1:1",
    AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED: "true",
    AWS_REGION: "eu-west-1",
    AWS_ACCESS_KEY_ID: "bench",
    AWS_SECRET_ACCESS_KEY: "bench",
    ...Object.fromEntries(names.map((name) => [`PODLESS_${name}`, "podless"])),
    PODLESS_QUEUES: "{}",
    PODLESS_CONFIG: scratchFile("config.json", configSchema.parse(config)),
    ...variables,
  };
}
