import type { VNode } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import uPlot from "uplot";
import { MINUTE, SECOND } from "../../../../shared/units/time.ts";
import type { Plot } from "../../rules/plots.ts";
import { numberText } from "../../rules/values.ts";
import { counted } from "../../rules/words.ts";
import { theme } from "../../theme.ts";
import { drawPoints, drawThresholds, FONT, paletteOf, type Palette } from "./drawing.ts";

interface ChartProps {
  readonly plot: Plot;
  readonly name: string;
  readonly showsSubject: boolean;
  readonly height: number;
}

/** A metric's numbers over time, each in its measurement's phase, against the thresholds. */
export function Chart({ plot, name, showsSubject, height }: ChartProps): VNode {
  const holder = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    const element = holder.current;
    if (!element) return undefined;
    const data: uPlot.AlignedData = [plot.points.map(({ at }) => at), plot.points.map(({ number }) => number ?? null)];
    const chart = new uPlot(
      { ...optionsFor(plot, paletteOf(element)), width: element.clientWidth, height },
      data,
      element,
    );
    const resizing = new ResizeObserver(() => chart.setSize({ width: element.clientWidth, height }));
    resizing.observe(element);
    return () => {
      resizing.disconnect();
      chart.destroy();
    };
  }, [JSON.stringify(plot), theme.use(), height]);
  return (
    <div>
      {showsSubject && <code>{plot.subject}</code>}
      <div
        class="chart"
        ref={holder}
        role="img"
        aria-label={descriptionOf(name, plot)}
        style={{ height: `${height}px` }}
      />
    </div>
  );
}

function descriptionOf(name: string, { points, thresholds }: Plot): string {
  const latest = points.slice(-10).map(({ label, phase }) => `${label} ${phase}`);
  const limits = thresholds.map(({ label }) => `; ${label}`).join("");
  return `${name}, ${counted(points.length, "measurement")}: ${latest.join(", ")}${limits}`;
}

function optionsFor(plot: Plot, palette: Palette): Omit<uPlot.Options, "width" | "height"> {
  const times = plot.points.map(({ at }) => at);
  const numbers = [...plot.points.flatMap((point) => point.numbers), ...plot.thresholds.map(({ value }) => value)];
  const axis = { stroke: palette.muted, font: FONT, ticks: { show: false } };
  return {
    ms: 1,
    legend: { show: false },
    cursor: { y: false, points: { show: false }, drag: { x: false, y: false } },
    padding: [8, 4, 0, 0],
    scales: { x: { range: around(times, 0.07, 30 * SECOND) }, y: { range: around(numbers, 0.22) } },
    axes: [
      {
        ...axis,
        size: 26,
        space: 80,
        grid: { show: false },
        values: (_, ticks, _axis, _space, step) => ticks.map((at) => clock(at, step)),
      },
      {
        ...axis,
        space: 34,
        grid: { stroke: palette.line, width: 1 },
        // The margin below a rate or a latency is no place for negative numbers.
        values: (_, ticks) => ticks.map((tick) => (tick < 0 && numbers.every((one) => one >= 0) ? "" : tickText(tick))),
        size: (_, labels: string[] | null) => 14 + 7 * Math.max(3, ...(labels ?? []).map(({ length }) => length)),
      },
    ],
    series: [{}, { stroke: palette.muted, width: 1.5, points: { show: false } }],
    hooks: {
      drawAxes: [(chart) => drawThresholds(chart, plot, palette)],
      draw: [(chart) => drawPoints(chart, plot, palette)],
      setCursor: [
        ({ cursor, over }) => {
          const point = plot.points[cursor.idx ?? -1];
          over.title = point ? `${clock(point.at, SECOND)}  ${point.phase}: ${point.label}` : "";
        },
      ],
    },
  };
}

/** From the least to the greatest, with a share more at each end. One value alone is put in the middle. */
function around(values: readonly number[], share: number, whenFlat?: number): [number, number] {
  // The axis cannot be divided past these, and a wild value must not hang the page.
  const clamped = values.map((value) => Math.max(-1e30, Math.min(1e30, value)));
  const [least, greatest] = [clamped.reduce((a, b) => Math.min(a, b)), clamped.reduce((a, b) => Math.max(a, b))];
  const isFlat = greatest - least <= Math.max(Math.abs(greatest) * 1e-12, 1e-20);
  const margin = isFlat ? (whenFlat ?? Math.max(Math.abs(greatest) / 10, 1e-3)) : (greatest - least) * share;
  return [least - margin, greatest + margin];
}

function clock(at: number, step: number): string {
  const second = step < MINUTE ? "2-digit" : undefined;
  return new Date(at).toLocaleTimeString(undefined, { hour: "2-digit", minute: "2-digit", second, hourCycle: "h23" });
}

function tickText(tick: number): string {
  const size = Math.abs(tick);
  if (size >= 1e5 && size < 1e15)
    return tick.toLocaleString("en", { notation: "compact", maximumSignificantDigits: 6 });
  return size >= 1e15 ? numberText(tick) : String(Number(tick.toPrecision(12)));
}
