import { formatDuration, MINUTE, SECOND } from "../../../shared/base/time.ts";

/** In whole seconds, and never negative, though two machines' clocks differ. */
export function elapsed(milliseconds: number): string {
  return milliseconds < SECOND / 2 ? "0s" : formatDuration(Math.max(milliseconds, SECOND));
}

/** Only the largest unit: a list is easier to scan when it holds still. */
export function ago(milliseconds: number): string {
  return milliseconds < MINUTE ? "just now" : `${/^\d+\D/.exec(formatDuration(milliseconds))?.[0] ?? "?"} ago`;
}

/** A log without the codes that colour it in a terminal. */
export function withoutColours(text: string): string {
  // eslint-disable-next-line no-control-regex
  return text.replace(/\u001b\[[\d;?]*[A-Za-z]/g, "");
}
