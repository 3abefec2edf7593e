import { digest } from "../../shared/base/digest.ts";
import { seeded } from "../simulation/clock.ts";

export type Dice = ReturnType<typeof diceFor>;

/** A stream for each purpose, so that a seed makes the same choices however the real programs are timed. */
export function diceFor(seed: number, purpose: string) {
  const random = seeded(Number.parseInt(digest([seed, purpose], 7), 16));
  return {
    chance: (odds: number) => random() < odds,
    between: (least: number, most: number) => least + random() * (most - least),
    pick: <T>(among: readonly T[]) => among[Math.floor(random() * among.length)]!,
  };
}
