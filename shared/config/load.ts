import type { Document } from "../files/documents.ts";
import { InvalidFile, located } from "../files/located.ts";
import { readFileDocuments } from "../files/read.ts";
import { parse } from "../parse.ts";
import { configSchema, type Config } from "./config.ts";

export const CONFIG_FILE = "podless.yaml";

/** Reads `podless.yaml`. Further checks inside `located(document, ...)` name the key's line too. */
export function loadConfig(file: string): { config: Config; document: Document } {
  const empty: Document = { value: {}, locate: () => ({ file, line: 1, column: 1 }) };
  const [document = empty, second] = readFileDocuments(file);
  if (second)
    throw new InvalidFile([{ position: second.locate([]), path: [], message: "a configuration is one document" }]);
  return { config: located(document, () => parse(configSchema, document.value)), document };
}
