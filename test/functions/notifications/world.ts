import { notificationsDefinition } from "../../../functions/notifications/definition.ts";
import { notificationsReconciler } from "../../../functions/notifications/reconciler.ts";
import { Simulation, type SimulationOptions } from "../../simulation/simulation.ts";
import { event } from "./events.ts";

export const SLACK = { name: "chat", slack: { url: { secret: "podless/slack" } } };

interface Options extends Partial<SimulationOptions> {
  targets?: any[];
  /** May throw, as a target that fails does. */
  answer?: (attempt: number) => void;
}

/** The real reconciler on a virtual clock, with targets that only remember what they were sent. */
export function world({ targets = [SLACK], answer = () => undefined, ...options }: Options = {}) {
  const sent: any[] = [];
  const attempts: number[] = [];
  const metrics: string[] = [];
  const reconciler = notificationsReconciler(
    { deployed: true, env: {}, secrets: [] },
    (target, { id, notice }, context) =>
      sim.call(context, () => {
        answer(attempts.push(sim.now()));
        sent.push({ target: target.name, id, ...notice });
        return { message: "accepted" };
      }),
  );
  const sim: Simulation = new Simulation({
    functions: [{ definition: notificationsDefinition, reconciler }],
    config: { notifications: targets, clusters: { prod: {}, test: {} } },
    sabotage: (engine, delivery) => [{ ...engine, meter: (name) => void metrics.push(name) }, delivery],
    ...options,
  });

  function deliver(delivered: any) {
    sim.send("Notification", { type: "event", event: delivered });
    return delivered;
  }
  const publish = (type: string, fields?: object) => deliver(event(type, sim.now(), fields));
  const settle = () => sim.runUntil(() => sim.queued.size === 0 && sim.settled, 48 * 3_600_000);
  const titles = () => sent.map(({ title }) => title);
  return { sim, sent, attempts, metrics, deliver, publish, settle, titles };
}
