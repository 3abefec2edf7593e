import type { VNode } from "preact";
import { amountOf } from "../../../shared/base/quantity.ts";
import { numberOf } from "../../../shared/right-sizing/amounts.ts";
import { PERCENTILES } from "../../../shared/right-sizing/records.ts";
import type { Row } from "../../../shared/right-sizing/rows.ts";

const [WIDTH, HEIGHT, TOP, BOTTOM] = [400, 150, 8, 130];

/** A container's usage from its lowest to its peak, by share of the time, against its request. */
export function UsageChart({ row }: { row: Row }): VNode | null {
  const { percentiles, resource, requested, recommended, limit, peak = "" } = row;
  if (!percentiles) return null;
  const lines = Object.entries({ limit, requested, recommended }).flatMap(([name, text]) =>
    text === undefined ? [] : { name, text, value: numberOf(amountOf(text)) },
  );
  const highest = Math.max(...percentiles, ...lines.map(({ value }) => value));
  const x = (percent: number): number => (WIDTH * percent) / 100;
  const y = (value: number): number => BOTTOM - ((BOTTOM - TOP) * value) / highest;
  const curve = PERCENTILES.map((percent, index) => `${x(percent)},${y(percentiles[index] ?? 0)}`);
  return (
    <figure class="usage">
      <svg viewBox={`0 0 ${WIDTH} ${HEIGHT}`} role="img" aria-label={`Usage of ${resource} against the request`}>
        <polygon points={[`0,${BOTTOM}`, ...curve, `${WIDTH},${BOTTOM}`].join(" ")} />
        {lines.map(({ name, value }) => (
          <line key={name} class={name} x1={0} x2={WIDTH} y1={y(value)} y2={y(value)} />
        ))}
        {(["start", "middle", "end"] as const).map((anchor, index) => (
          <text key={anchor} x={x(50 * index)} y={HEIGHT - 4} text-anchor={anchor}>
            {["lowest", "median", "peak"][index]}
          </text>
        ))}
      </svg>
      <figcaption>
        <span class="used">usage, up to {peak}</span>
        {lines.map(({ name, text }) => (
          <span key={name} class={name}>
            {name} {text}
          </span>
        ))}
      </figcaption>
    </figure>
  );
}
