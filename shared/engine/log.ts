import type { Log, LogFields } from "./ports.ts";

/** A log whose every line carries these fields. */
export function withFields(log: Log, fixed: LogFields): Log {
  return {
    info: (message, fields) => log.info(message, { ...fixed, ...fields }),
    warn: (message, fields) => log.warn(message, { ...fixed, ...fields }),
    error: (message, fields) => log.error(message, { ...fixed, ...fields }),
  };
}

export const SILENT: Log = { info: () => undefined, warn: () => undefined, error: () => undefined };
