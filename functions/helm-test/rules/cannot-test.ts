import { isClusterError } from "../../../shared/cluster/cluster.ts";
import { UnreadableRelease } from "../../../shared/helm/payload.ts";
import type { TestError } from "../../../shared/kinds/helm-test/status.ts";
import { truncate } from "../../../shared/text.ts";

/** The test cannot go on, and trying the step again would not help. */
export class CannotTest extends Error {
  override readonly name = "CannotTest";
  readonly reason: TestError["reason"];

  constructor(message: string, reason: TestError["reason"] = "Refused") {
    super(message);
    this.reason = reason;
  }
}

/** What an error means for the verdict. One that may pass by itself is thrown on, for the engine to retry. */
export function testErrorOf(error: unknown): TestError {
  const lasting =
    error instanceof CannotTest ||
    error instanceof UnreadableRelease ||
    isClusterError(error, "Forbidden", "Invalid", "NotServed", "NotFound", "NotConfigured", "TooLarge");
  if (!lasting) throw error;
  return { reason: error instanceof CannotTest ? error.reason : "Refused", message: truncate(error.message, 1000) };
}
