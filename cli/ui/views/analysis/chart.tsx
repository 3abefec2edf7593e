import type { VNode } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import uPlot from "uplot";
import { counted } from "../../../../shared/base/text.ts";
import { SECOND } from "../../../../shared/base/time.ts";
import { clockText, numberRange, tickText, TIME_STEPS, timeRange } from "../../rules/axes.ts";
import type { Plot } from "../../rules/plots.ts";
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
