import { analysisRunKind } from "./analysis-run/kind.ts";
import type { Kind } from "./kind.ts";

/** Every kind of run. */
export const KINDS: readonly Kind[] = [analysisRunKind];

export function kindNamed(name: string): Kind | undefined {
  return KINDS.find((kind) => kind.name === name);
}
