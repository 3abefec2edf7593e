import { closeSync, openSync, readSync } from "node:fs";
import { LineCounter, parseAllDocuments, type YAMLError } from "yaml";
import { errorCode, InvalidInput, messageOf, type Path } from "../base/errors.ts";
import { isObject } from "../base/json.ts";
import { InvalidFile, located, type Position } from "./located.ts";
import { MAX_ALIASED_VALUES, treeOf, type Fail } from "./yaml-tree.ts";

export const MAX_FILE_BYTES = 4 * 1024 * 1024;

/** One object from a YAML or JSON file. Check `value` inside `located(document, ...)`, and errors get their lines. */
export interface Document {
  readonly value: unknown;
  /** Its `apiVersion` and `kind`, where it has them. */
  readonly apiVersion?: string;
  readonly kind?: string;
  locate(path: Path): Position;
}

/** A file's objects: empty documents are left out, and lists such as `kubectl get -o yaml` prints are opened. */
export function parseDocuments(bytes: Uint8Array, file: string): Document[] {
  const lines = new LineCounter();
  const positionAt = (offset: number): Position => {
    const { line, col } = lines.linePos(offset);
    return { file, line: Math.max(line, 1), column: Math.max(col, 1) };
  };
  const fail: Fail = (offset, message) => {
    throw new InvalidFile([{ position: positionAt(offset), path: [], message }]);
  };

  if (bytes.length > MAX_FILE_BYTES) fail(0, `the file is over the limit of ${MAX_FILE_BYTES / 2 ** 20} MiB`);
  const text = located({ locate: () => positionAt(0) }, () => decodeText(bytes));
  const budget = { aliased: MAX_ALIASED_VALUES };
  // Our own check of keys takes linear time, and the library's does not.
  const options = {
    lineCounter: lines,
    uniqueKeys: false,
    prettyErrors: false,
    schema: "core",
    resolveKnownTags: false,
  };

  return parseAllDocuments(text, options).flatMap((parsed) => {
    const [error] = parsed.errors;
    if (error) fail(error.pos[0], syntaxMessage(error, text));
    const tree = treeOf(parsed, budget, fail);
    return opened(tree.value, []).map(({ value, at }) => ({
      value,
      apiVersion: textField(value, "apiVersion"),
      kind: textField(value, "kind"),
      locate: (path) => positionAt(tree.offsetOf([...at, ...path])),
    }));
  });
}

function opened(value: unknown, at: Path): { value: unknown; at: Path }[] {
  if (value === null) return [];
  if (Array.isArray(value)) return value.flatMap((item, index) => opened(item, [...at, index]));
  if (isObject(value) && textField(value, "kind")?.endsWith("List") && "items" in value)
    return opened(value.items, [...at, "items"]);
  return [{ value, at }];
}

function textField(value: unknown, name: string): string | undefined {
  return isObject(value) && typeof value[name] === "string" ? value[name] : undefined;
}

function syntaxMessage({ code, message, pos: [start, end] }: YAMLError, text: string): string {
  if (code === "RESOURCE_EXHAUSTION") return "nested too deeply";
  // Both come with text that was copied from a page, and the parser's own message names neither.
  if (text.startsWith("```", start)) return "not valid YAML: remove the Markdown fence (```)";
  if (text.slice(text.lastIndexOf("\n", start) + 1, end).includes("\u00a0"))
    return "not valid YAML: there is a no-break space (U+00A0) here, where a plain one is needed";
  return `not valid YAML: ${message}`;
}

const CAUSES: Readonly<Record<string, string>> = {
  EACCES: "permission denied",
  EISDIR: "is a folder, not a file",
  ENOENT: "no such file",
  ENOTDIR: "no such file",
};

/** The objects in one file. It is synchronous because a CDK app is. */
export function readFileDocuments(file: string): Document[] {
  return parseDocuments(readBounded(file), file);
}

/** Stops just past the limit, since a pipe or a device has no size to ask for. */
function readBounded(file: string): Uint8Array {
  const buffer = Buffer.allocUnsafe(MAX_FILE_BYTES + 1);
  let descriptor: number | undefined;
  try {
    descriptor = openSync(file, "r");
    let length = 0;
    for (let read = -1; read !== 0 && length < buffer.length; length += read) {
      read = readSync(descriptor, buffer, length, buffer.length - length, null);
    }
    return buffer.subarray(0, length);
  } catch (error) {
    throw new InvalidInput(`${file}: ${CAUSES[errorCode(error)] ?? messageOf(error)}`, { cause: error });
  } finally {
    if (descriptor !== undefined) closeSync(descriptor);
  }
}

/** A text file as editors and shells save it: UTF-8, UTF-16 or Windows-1252, with any byte order mark and line ends. */
function decodeText(bytes: Uint8Array): string {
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
