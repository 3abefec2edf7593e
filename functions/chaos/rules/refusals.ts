import type { Refusal } from "../../../shared/kinds/drill/status.ts";

const MAX_NAMED = 3;

/** Joins the first few clauses of what may be thousands, since a status must stay small and readable. */
export function firstFew(clauses: readonly string[]): string {
  const rest = clauses.length - MAX_NAMED;
  return [...clauses.slice(0, MAX_NAMED), ...(rest > 0 ? [`and ${rest} more`] : [])].join("; ");
}

/** Returns one refusal that lists the reasons, or none if there are no reasons. */
export function refusalsFor(check: Refusal["check"], reasons: readonly string[], preface = ""): Refusal[] {
  return reasons.length > 0 ? [{ check, message: preface + firstFew(reasons) }] : [];
}

export function joinRefusals(refusals: readonly Refusal[]): string {
  return refusals.map(({ message }) => message).join("; ");
}
