import { RULES, type Finding } from "../../functions/analysis/index.ts";
import { placeText, type Position } from "../../shared/manifests/located.ts";
import { paint, plain } from "../terminal/text.ts";

/** The same line from `lint` as from `analyze`. `place` is a title for a template that came from a cluster. */
export function findingLine(place: Position | string, { rule, message, remedy }: Omit<Finding, "path">): string {
  const severity = RULES[rule].severity === "error" ? paint.red("error") : paint.yellow("warning");
  const sentence = /[.?]$/.test(message) ? message : `${message}.`;
  return `${plain(placeText(place))}  ${severity}: ${plain(`${sentence} ${remedy}`)} ${paint.dim(`[${rule}]`)}`;
}
