import { InvalidInput, type Path, type Problem } from "../../base/errors.ts";

/** A spec that Argo would also reject. A user sees the problem at its field, and a run gets `statusMessage`. */
export class InvalidAnalysis extends InvalidInput {
  /** In Argo's words, which people search for and alert on. */
  readonly statusMessage: string;

  constructor(path: Path, message: string, statusMessage: string, code?: Problem["code"]) {
    super([{ path, message, ...(code && { code }) }]);
    this.statusMessage = statusMessage;
  }
}

export function invalidSpecMessage(cause: string): string {
  return `Analysis spec invalid: ${cause}`;
}

export function unresolvedArgumentsMessage(cause: string): string {
  return `Unable to resolve metric arguments: ${cause}`;
}

/** What a run says when it ends as Error because of its spec. */
export function statusMessageOf(error: InvalidInput): string {
  return error instanceof InvalidAnalysis ? error.statusMessage : invalidSpecMessage(error.message);
}
