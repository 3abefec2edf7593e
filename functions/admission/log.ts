import type { Log } from "../../shared/engine/ports.ts";

/** The lines that Powertools writes for the other functions. Here a pod waits for each, so they are made directly. */
export function jsonLog(service: string, write: (line: string) => void): Log {
  const at =
    (level: string): Log["info"] =>
    (message, fields) =>
      write(`${JSON.stringify({ level, message, timestamp: new Date(), service, ...fields })}\n`);
  return { info: at("INFO"), warn: at("WARN"), error: at("ERROR") };
}
