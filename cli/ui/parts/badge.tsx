import type { VNode } from "preact";
import { toneOf, type Tone } from "../rules/tone.ts";
import { Icon, type IconName } from "./icon.tsx";

interface BadgeProps {
  readonly state: string;
  readonly tone?: Tone;
  readonly icon?: IconName;
}

/** A phase, a health state or a word such as "Not run", with its sign and colour. */
export function Badge({ state, tone = toneOf(state), icon = tone }: BadgeProps): VNode {
  return (
    <span class={`badge ${tone}`}>
      <Icon name={icon} />
      {state}
    </span>
  );
}
