import type { VNode } from "preact";

const RING = "M8 1.75a6.25 6.25 0 1 0 0 12.5a6.25 6.25 0 0 0 0-12.5";

/** Each tone has a shape of its own, so that none depends on colour. */
const PATHS = {
  good: `${RING}M5.25 8.25l2 2l3.5-4.25`,
  bad: `${RING}M5.75 5.75l4.5 4.5m0-4.5l-4.5 4.5`,
  broken: "M8 1.75l6.5 11.75h-13ZM8 6.25v3m0 2v.01",
  unsure: `${RING}M6.25 6.5a1.75 1.75 0 1 1 2.5 1.58q-.75.35-.75 1M8 11.25v.01`,
  busy: "M8 1.75a6.25 6.25 0 1 1-6.25 6.25",
  idle: `${RING}M5.5 8h5`,
  notice: `${RING}M8 4.75v3.75M8 11v.01`,
  dark: "M13.5 9.75a6 6 0 0 1-7.25-7.25a6 6 0 1 0 7.25 7.25",
  light:
    "M8 5.25a2.75 2.75 0 1 0 0 5.5a2.75 2.75 0 0 0 0-5.5M8 1v1.5m0 11v1.5M1 8h1.5m11 0h1.5M3 3l1 1m8 8l1 1M3 13l1-1m8-8l1-1",
};

export type IconName = keyof typeof PATHS;

export function Icon({ name }: { name: IconName }): VNode {
  return (
    <svg class={`icon icon-${name}`} viewBox="0 0 16 16" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}
