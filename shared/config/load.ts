import type { Document } from "../files/documents.ts";
import { InvalidFile, located } from "../files/located.ts";
import { readFileDocuments } from "../files/read.ts";
import { checkTriggers } from "../kinds/verification/configured.ts";
import { parse } from "../parse.ts";
import { configSchema, type Config } from "./config.ts";
import { withTriggerFiles } from "./trigger-files.ts";

export const CONFIG_FILE = "podless.yaml";

/** Reads `podless.yaml`. Further checks inside `located(document, ...)` name the key's line too. */
export function loadConfig(file: string): { config: Config; document: Document } {
  const empty: Document = { value: {}, locate: () => ({ file, line: 1, column: 1 }) };
  const [written = empty, second] = readFileDocuments(file);
  if (second)
    throw new InvalidFile([{ position: second.locate([]), path: [], message: "a configuration is one document" }]);
  const checked = (document: Document): Config => located(document, () => parse(configSchema, document.value));
  const asWritten = checked(written);
  const document = withTriggerFiles(written, file);
  const config = document === written ? asWritten : checked(document);
  located(document, () => checkTriggers(config));
  return { config, document };
}
