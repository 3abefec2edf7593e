import type { VNode } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import uPlot from "uplot";
import { counted } from "../../../../shared/base/text.ts";
import { DAY, HOUR, MINUTE, SECOND, type Instant } from "../../../../shared/base/time.ts";
import type { Plot } from "../../rules/plots.ts";
import { numberText } from "../../rules/values.ts";
import { theme } from "../../theme.ts";
import { drawPoints, drawThresholds, FONT, paletteOf, type Palette } from "./drawing.ts";

/** A time nearer than this to the right edge would be cut off. */
const HALF_A_LABEL = 24;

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
    const data: uPlot.AlignedData = [
      plot.points.map(({ at }) => at),
      plot.points.map(({ number = NaN }) => (Number.isFinite(number) ? number : null)),
    ];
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
  const numbers = [
    ...plot.points.flatMap(({ numbers: all, number = NaN }) => [...all, number]).filter(Number.isFinite),
    ...plot.thresholds.map(({ value }) => value),
  ];
  const axis = { stroke: palette.muted, font: FONT, ticks: { show: false } };
  return {
    ms: 1,
    legend: { show: false },
    cursor: { y: false, points: { show: false }, drag: { x: false, y: false } },
    padding: [8, 4, 0, 0],
    scales: { x: { range: timeRange(times) }, y: { range: numberRange(numbers) } },
    axes: [
      {
        ...axis,
        size: 26,
        space: 72,
        incrs: TIME_STEPS,
        grid: { show: false },
        values: (chart, ticks, _axis, _space, step) =>
          ticks.map((at) =>
            chart.valToPos(at, "x") + HALF_A_LABEL > chart.bbox.width / uPlot.pxRatio ? "" : clockText(at, step),
          ),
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
          over.title = point ? `${clockText(point.at, SECOND)}  ${point.phase}: ${point.label}` : "";
        },
      ],
    },
  };
}

type Range = [number, number];

/** What may lie between two ticks of the time axis. */
const TIME_STEPS = [
  ...[SECOND, MINUTE].flatMap((unit) => [1, 2, 5, 10, 15, 30].map((count) => count * unit)),
  ...[1, 2, 3, 6, 12].map((count) => count * HOUR),
  ...[1, 2, 7, 14].map((count) => count * DAY),
];

/** In whole milliseconds: from a fraction, uPlot puts every tick just before its minute. */
function timeRange(times: readonly Instant[]): Range {
  const [from, to] = around(times, 0.07, () => 30 * SECOND);
  return [Math.floor(from), Math.ceil(to)];
}

function numberRange(numbers: readonly number[]): Range {
  // The axis cannot be divided past these, and a wild value must not hang the page.
  const clamped = numbers.map((number) => Math.max(-1e30, Math.min(1e30, number)));
  return around(clamped, 0.22, (only) => Math.max(Math.abs(only) / 10, 1e-3));
}

/** From the least to the greatest, with a share more at each end. One value alone is put in the middle. */
function around(values: readonly number[], share: number, marginOfOne: (only: number) => number): Range {
  const [least, greatest] = [values.reduce((a, b) => Math.min(a, b)), values.reduce((a, b) => Math.max(a, b))];
  const isFlat = greatest - least <= Math.max(Math.abs(greatest) * 1e-12, 1e-20);
  const margin = isFlat ? marginOfOne(greatest) : (greatest - least) * share;
  return [least - margin, greatest + margin];
}

/** In the reader's zone, as precisely as `step` calls for. */
function clockText(at: Instant, step: number): string {
  if (step >= DAY) return new Date(at).toLocaleDateString(undefined, { month: "short", day: "numeric" });
  const second = step < MINUTE ? "2-digit" : undefined;
  return new Date(at).toLocaleTimeString(undefined, { hour: "2-digit", minute: "2-digit", second, hourCycle: "h23" });
}

function tickText(tick: number): string {
  const size = Math.abs(tick);
  if (size >= 1e15) return numberText(tick);
  if (size >= 1e5) return tick.toLocaleString("en", { notation: "compact", maximumSignificantDigits: 6 });
  return String(Number(tick.toPrecision(12)));
}
