import { once } from "../base/cache.ts";
import type { Publisher } from "../engine/ports.ts";
import { CLIENT_OPTIONS, variable, type Variables } from "./environment.ts";

/** Most invocations publish nothing, so the SDK's client loads on first use. */
export function deployedPublisher(env: Variables, source: string): Publisher {
  const busName = variable(env, "PODLESS_BUS");
  const bus = once(async () => (await import("./event-bus.ts")).eventBus(CLIENT_OPTIONS, busName, source));
  return { publish: async (events) => (await bus()).publish(events) };
}
