import { stripVTControlCharacters } from "node:util";

/** Text from a cluster, a provider or a file, on one line, with nothing left in it that a terminal would obey. */
export function plain(text: string): string {
  return plainLines(text).replace(/[\t\n]+/g, " ");
}

/** Like `plain`, but it keeps line breaks and tabs. */
export function plainLines(text: string): string {
  return stripVTControlCharacters(text)
    .replace(/\r\n?|[\u2028\u2029]/g, "\n")
    .replace(/[^\P{Cc}\t\n]|[\u202a-\u202e\u2066-\u2069]/gu, "\ufffd");
}
