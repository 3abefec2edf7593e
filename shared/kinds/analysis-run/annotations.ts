import { refuse } from "../../base/errors.ts";
import { suggestion } from "../../base/validation.ts";
import { PREFIX } from "../../config/names.ts";
import { TIMEOUT_ANNOTATION } from "../manifest.ts";
import { NO_DATA_ANNOTATION } from "./no-data.ts";
import { QUERY_CLUSTER_ANNOTATION } from "./query-cluster.ts";

const SETTINGS = [NO_DATA_ANNOTATION, QUERY_CLUSTER_ANNOTATION, TIMEOUT_ANNOTATION];

/** Refuses a mistyped setting. Passing over `podless.dev/noData: fail` would let a canary with no traffic pass. */
export function checkAnnotationNames(annotations: Readonly<Record<string, string>> | undefined): void {
  const letters = (key: string): string =>
    key
      .replace(/^.*\//, "")
      .toLowerCase()
      .replace(/[^a-z]/g, "");
  for (const key of Object.keys(annotations ?? {})) {
    if (SETTINGS.includes(key) || !/^podless\b/i.test(key)) continue;
    const meant = SETTINGS.find((setting) => {
      const word = letters(setting.slice(PREFIX.length));
      return letters(key).includes(word) || suggestion(letters(key), [word]) !== "";
    });
    if (meant) refuse(["metadata", "annotations", key], `unknown annotation. Did you mean "${meant}"?`);
  }
}
