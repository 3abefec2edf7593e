import { InvalidInput } from "../errors.ts";

/** A text file as editors and shells save it: UTF-8, UTF-16 or Windows-1252, with any byte order mark and line ends. */
export function decodeText(bytes: Uint8Array): string {
  const text = decode(bytes);
  if (text.includes("\0")) throw new InvalidInput("this is not a text file");
  return (
    text
      .replace(/\r+\n|\r/g, "\n")
      // Files that were joined keep a mark at the start of each.
      .replace(/^\uFEFF+/gm, "")
      // eslint-disable-next-line no-control-regex -- DOS tools end a file with Ctrl-Z
      .replace(/\x1a$/, "")
  );
}

function decode(bytes: Uint8Array): string {
  const [first, second] = bytes;
  // Without a mark, UTF-16 shows by the zero beside its first character, which in YAML is ASCII.
  if ((first === 0xff && second === 0xfe) || (first !== 0 && second === 0))
    return new TextDecoder("utf-16le").decode(bytes);
  if ((first === 0xfe && second === 0xff) || (first === 0 && second !== 0))
    return new TextDecoder("utf-16be").decode(bytes);
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch {
    return new TextDecoder("windows-1252").decode(bytes);
  }
}
