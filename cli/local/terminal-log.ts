import type { Log, LogFields } from "../../shared/base/log.ts";
import { timestamp } from "../../shared/base/time.ts";
import { note } from "../terminal/output.ts";
import { paint, plain } from "../terminal/text.ts";

/** One line for each entry, on standard error. */
export function terminalLog(): Log {
  const line =
    (level: string) =>
    (message: string, fields: LogFields = {}): void => {
      const pairs = Object.entries(fields).flatMap(([name, value]) =>
        value === undefined ? [] : [`${name}=${JSON.stringify(value)}`],
      );
      note(`${paint.dim(timestamp(Date.now()))} ${level} ${plain([message, ...pairs].join(" "))}`);
    };
  return { info: line("info "), warn: line(paint.yellow("warn ")), error: line(paint.red("error")) };
}
