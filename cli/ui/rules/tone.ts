export type Tone = "good" | "bad" | "broken" | "unsure" | "busy" | "idle";

const STATES: Readonly<Record<Tone, readonly string[]>> = {
  good: ["Successful", "Succeeded", "Healthy"],
  bad: ["Failed", "Unhealthy"],
  broken: ["Error"],
  unsure: ["Inconclusive", "Unknown"],
  busy: ["Running", "Progressing"],
  idle: [],
};

const TONES = new Map(Object.entries(STATES).flatMap(([tone, states]) => states.map((state) => [state, tone as Tone])));

/** The colour and sign of a phase or a health state. Any other word is neutral, and so never looks like a pass. */
export function toneOf(state: string): Tone {
  return TONES.get(state) ?? "idle";
}
