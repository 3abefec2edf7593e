import type { Refusal } from "../../../shared/kinds/drill.ts";

const MOST_NAMED = 3;

/** The first few of what may be thousands, since a status must stay small and readable. */
export function aFew(clauses: readonly string[]): string {
  const rest = clauses.length - MOST_NAMED;
  return [...clauses.slice(0, MOST_NAMED), ...(rest > 0 ? [`and ${rest} more`] : [])].join("; ");
}

/** No refusal if there is no reason. */
export function refusing(check: Refusal["check"], reasons: readonly string[], preface = ""): Refusal[] {
  return reasons.length > 0 ? [{ check, message: preface + aFew(reasons) }] : [];
}

export function reasonsOf(refusals: readonly Refusal[]): string {
  return refusals.map(({ message }) => message).join("; ");
}
