import { keyOf, NONE, type Run } from "../../../shared/kinds/run.ts";

type Flags = Readonly<Record<string, string | number | boolean | readonly string[] | undefined>>;

/** A `podless` command line to paste into a POSIX shell. A flag that is undefined or false is left out. */
export function command(words: readonly string[], flags: Flags): string {
  const options = Object.entries(flags).flatMap(([flag, value]) => {
    if (typeof value === "boolean" || value === undefined) return value ? [flag] : [];
    return [value].flat().flatMap((each) => [flag, String(each)]);
  });
  return ["podless", ...words, ...options].map(quoted).join(" ");
}

/** The flags that put a new run where this one was. */
export function placeFlags({ id }: Pick<Run, "id">, url: string): Flags {
  const { cluster, namespace } = keyOf(id);
  return { "--cluster": cluster, "-n": namespace === NONE ? undefined : namespace, "--url": url };
}

/** For a kind whose stored run is a manifest that its command reads. */
export function manifestCommand({ id }: Pick<Run, "id">, url: string): string {
  return command(["get", id], { "-o": "yaml", "--url": url });
}

function quoted(word: string): string {
  if (/^[\w@%+:,./-][\w@%+=:,./-]*$/.test(word)) return word;
  // A terminal would obey a pasted control character, even between quotes.
  return `'${word.replace(/\p{Cc}/gu, "\ufffd").replaceAll("'", "'\\''")}'`;
}
