import type { VNode } from "preact";
import { toneOf, type Tone } from "../rules/tone.ts";
import { Icon } from "./icon.tsx";

/** A phase, a health state or a word such as "Not run", with its sign and colour. */
export function Badge({ state, tone = toneOf(state) }: { state: string; tone?: Tone }): VNode {
  return (
    <span class={`badge ${tone}`}>
      <Icon name={tone} />
      {state}
    </span>
  );
}
