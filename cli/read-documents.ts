import { InvalidInput } from "../shared/base/errors.ts";
import { MAX_FILE_BYTES, parseDocuments, readFileDocuments, type Document } from "../shared/manifests/documents.ts";

/** The objects in the files that a user named, in order. `-` is standard input. */
export async function readDocuments(files: readonly string[]): Promise<Document[]> {
  const documents: Document[][] = [];
  for (const file of new Set(files)) {
    documents.push(file === "-" ? parseDocuments(await standardInput(), "<stdin>") : readFileDocuments(file));
  }
  return documents.flat();
}

async function standardInput(): Promise<Uint8Array> {
  if (process.stdin.isTTY) throw new InvalidInput('"-" reads standard input, but nothing is piped to it');
  const chunks: Buffer[] = [];
  let length = 0;
  // A stream without an encoding gives Buffers.
  for await (const chunk of process.stdin as AsyncIterable<Buffer>) {
    chunks.push(chunk);
    length += chunk.length;
    if (length > MAX_FILE_BYTES) break;
  }
  return Buffer.concat(chunks);
}
