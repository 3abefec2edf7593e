import { closeSync, openSync, readSync } from "node:fs";
import { InvalidInput, messageOf } from "../errors.ts";
import { MAX_FILE_BYTES, parseDocuments, type Document } from "./documents.ts";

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
    const code = error instanceof Error && "code" in error ? String(error.code) : "";
    throw new InvalidInput(`${file}: ${CAUSES[code] ?? messageOf(error)}`, { cause: error });
  } finally {
    if (descriptor !== undefined) closeSync(descriptor);
  }
}
