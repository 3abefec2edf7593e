import { messageOf } from "../../../shared/base/errors.ts";
import { httpUrl } from "../../../shared/egress/request.ts";
import { InvalidDuration, parseDuration } from "../../../shared/base/duration.ts";

/** The messages whose condition holds. */
export function problems(checks: Readonly<Record<string, unknown>>): string[] {
  return Object.keys(checks).filter((message) => checks[message]);
}

/** Until arguments are substituted, nothing can be said of text that has one in it. */
export function hasArgument(text: string): boolean {
  return text.includes("{{");
}

/** Returns the error that `read` throws for a field's text, if any. An absent or empty field is not checked. */
export function readingProblems(text: string | undefined, read: (text: string) => unknown, prefix = ""): string[] {
  try {
    if (text && !hasArgument(text)) read(text);
    return [];
  } catch (error) {
    return [prefix + messageOf(error)];
  }
}

export function addressProblems(address: string | undefined): string[] {
  return readingProblems(address, (text) => httpUrl(text));
}

/** What is wrong with a field that must be a positive Go duration. One that is absent or empty has a default. */
export function durationProblems(field: string, text: string | undefined): string[] {
  if (!text || hasArgument(text)) return [];
  try {
    return parseDuration(text) > 0 ? [] : [`${field} must be longer than zero`];
  } catch (error) {
    if (error instanceof InvalidDuration) return [`${field} ${error.advice}`];
    throw error;
  }
}

export function headersOf(
  list: readonly { readonly key: string; readonly value: string }[] = [],
): Record<string, string> {
  return Object.fromEntries(list.map(({ key, value }) => [key.toLowerCase(), value]));
}
