import { analysisRunKind } from "./analysis-run/kind.ts";
import { helmTestKind } from "./helm-test/kind.ts";
import type { Kind } from "./kind.ts";

/** Every kind of run. */
export const KINDS: readonly Kind[] = [analysisRunKind, helmTestKind];

export function kindNamed(name: string): Kind | undefined {
  return KINDS.find((kind) => kind.name === name);
}
