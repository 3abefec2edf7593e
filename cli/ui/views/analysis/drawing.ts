import uPlot from "uplot";
import type { Plot, Point } from "../../rules/plots.ts";
import type { Threshold } from "../../rules/thresholds.ts";
import { toneOf, type Tone } from "../../rules/tone.ts";

export const FONT = "11px system-ui, sans-serif";
const MAX_DOTS = 60;
const LINE_HEIGHT = 13;

const COLOURS = ["good", "bad", "broken", "unsure", "busy", "idle", "muted", "line", "surface"] as const;
export type Palette = Readonly<Record<(typeof COLOURS)[number], string>>;

/** A canvas cannot read the style sheet's variables, so an element resolves them for it. */
export function paletteOf(element: HTMLElement): Palette {
  const entries = COLOURS.map((name) => {
    element.style.color = `var(--${name})`;
    return [name, getComputedStyle(element).color];
  });
  return Object.fromEntries(entries) as Palette;
}

/** A dashed line for each, and a wash over the side that cannot pass. */
export function drawThresholds(chart: uPlot, { thresholds }: Plot, palette: Palette): void {
  inPlotArea(chart, (pen, width, height) => {
    for (const { value, zone } of thresholds) {
      const y = chart.valToPos(value, "y");
      pen.strokeStyle = pen.fillStyle = palette[toneOf(zone?.phase ?? "")];
      pen.globalAlpha = 0.08;
      if (zone) pen.fillRect(0, y, width, zone.side === "below" ? height - y : -y);
      pen.globalAlpha = 1;
      pen.setLineDash([5, 4]);
      pen.stroke(new Path2D(`M0 ${y}H${width}`));
    }
  });
}

/** Each measurement's mark and number, and the thresholds' labels. NaN and -Inf lie on the floor, and +Inf at the top. */
export function drawPoints(chart: uPlot, { points, thresholds }: Plot, palette: Palette): void {
  inPlotArea(chart, (pen, width, height) => {
    const yOf = (number = -Infinity): number => {
      if (!Number.isFinite(number)) return number > 0 ? 7 : height - 7;
      return Math.max(0, Math.min(height, chart.valToPos(number, "y")));
    };
    const write = writer(pen, palette, width);
    const marks = points.map((point) => ({ ...point, x: chart.valToPos(point.at, "x"), y: yOf(point.number) }));
    for (const mark of marks) drawMark(pen, mark, mark.numbers.map(yOf), palette);
    for (const { label, y, zone } of thresholdLabels(thresholds, yOf))
      write(label, 0, y, palette[toneOf(zone?.phase ?? "")]);
    // Where there is no room for all, those that did not pass have it first, and then the newest.
    const hasPassed = ({ phase }: Point): number => Number(phase === "Successful");
    for (const { label, x, y, phase } of marks.toReversed().sort((a, b) => hasPassed(a) - hasPassed(b))) {
      write(
        label,
        x,
        y < 2 * LINE_HEIGHT ? y + 20 : y - 10,
        phase === "Successful" ? palette.muted : palette[toneOf(phase)],
      );
    }
  });
}

/** A label goes on the side of its line that cannot pass. Those of close lines go outside them, in their order. */
function thresholdLabels(
  thresholds: readonly Threshold[],
  yOf: (value: number) => number,
): (Threshold & { y: number })[] {
  const sorted = thresholds.toSorted((a, b) => b.value - a.value);
  const isClose = (a: Threshold, b?: Threshold): boolean =>
    b !== undefined && Math.abs(yOf(a.value) - yOf(b.value)) < 2 * LINE_HEIGHT;
  let floor = -Infinity;
  return sorted.map((threshold, index) => {
    const isBelow =
      isClose(threshold, sorted[index - 1]) ||
      (!isClose(threshold, sorted[index + 1]) && threshold.zone?.side === "below");
    floor = Math.max(yOf(threshold.value) + (isBelow ? 14 : -6), floor + LINE_HEIGHT);
    return { ...threshold, y: floor };
  });
}

/** Each tone has its own shape, so that none depends on colour. */
const SHAPES: Partial<Record<Tone, string>> = {
  bad: "m0 -6.5l6.5 6.5l-6.5 6.5l-6.5 -6.5Z",
  broken: "m0 -6l6 10.5h-12Z",
  unsure: "m-4.5 -4.5h9v9h-9Z",
};
const DOT = "m-4.5 0a4.5 4.5 0 1 0 9 0a4.5 4.5 0 1 0 -9 0";

function drawMark(
  pen: CanvasRenderingContext2D,
  { x, y, phase }: Point & { x: number; y: number },
  others: readonly number[],
  palette: Palette,
): void {
  pen.strokeStyle = pen.fillStyle = palette[toneOf(phase)];
  if (others.length > 1) {
    pen.globalAlpha = 0.45;
    pen.stroke(new Path2D(`M${x} ${Math.min(...others)}V${Math.max(...others)}`));
    for (const other of others.slice(0, MAX_DOTS)) pen.fillRect(x - 3, other - 1, 6, 2);
    pen.globalAlpha = 1;
  }
  const shape = new Path2D(`M${x} ${y}${SHAPES[toneOf(phase)] ?? DOT}`);
  pen.strokeStyle = palette.surface;
  pen.fill(shape);
  pen.stroke(shape);
}

/** Writes centred on `x`, inside the chart, and not over what it has written before. */
function writer(
  pen: CanvasRenderingContext2D,
  palette: Palette,
  width: number,
): (text: string, x: number, y: number, colour: string) => void {
  const written: { left: number; right: number; y: number }[] = [];
  return (text, x, y, colour) => {
    const size = pen.measureText(text).width;
    const left = Math.max(4, Math.min(x - size / 2, width - size));
    if (written.some((other) => Math.abs(other.y - y) < 12 && left < other.right + 6 && other.left < left + size + 6))
      return;
    written.push({ left, right: left + size, y });
    Object.assign(pen, { strokeStyle: palette.surface, fillStyle: colour, lineWidth: 3, lineJoin: "round" });
    pen.strokeText(text, left, y);
    pen.fillText(text, left, y);
  };
}

/** Draws in CSS pixels from the corner of the plot, as `valToPos` counts. */
function inPlotArea(
  { ctx: pen, bbox }: uPlot,
  draw: (pen: CanvasRenderingContext2D, width: number, height: number) => void,
): void {
  const { pxRatio } = uPlot;
  pen.save();
  pen.setTransform(pxRatio, 0, 0, pxRatio, bbox.left, bbox.top);
  Object.assign(pen, { font: `600 ${FONT}`, textAlign: "left", textBaseline: "alphabetic", lineWidth: 1.25 });
  draw(pen, bbox.width / pxRatio, bbox.height / pxRatio);
  pen.restore();
}
