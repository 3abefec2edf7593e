import { messageOf } from "./errors.ts";

/** A log whose every line carries these fields. */
export function withFields(log: Log, fixed: LogFields): Log {
  return {
    info: (message, fields) => log.info(message, { ...fixed, ...fields }),
    warn: (message, fields) => log.warn(message, { ...fixed, ...fields }),
    error: (message, fields) => log.error(message, { ...fixed, ...fields }),
  };
}

/** The errors that JavaScript itself throws are our bugs, and only those need to say where they happened. */
export function errorFields(error: unknown): { error: string; frames?: string } {
  const isBug = error instanceof TypeError || error instanceof RangeError || error instanceof ReferenceError;
  return { error: messageOf(error), frames: isBug ? error.stack?.match(/^ +at .*/gm)?.join("\n") : undefined };
}

export const SILENT_LOG: Log = { info: () => undefined, warn: () => undefined, error: () => undefined };

export type LogFields = Readonly<Record<string, unknown>>;

export interface Log {
  readonly info: (message: string, fields?: LogFields) => void;
  readonly warn: (message: string, fields?: LogFields) => void;
  readonly error: (message: string, fields?: LogFields) => void;
}
