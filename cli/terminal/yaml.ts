import { stringify } from "yaml";

/** YAML 1.1, so that text such as "no" is quoted for kubectl's sake. */
export function yamlText(value: unknown): string {
  return stringify(value, { version: "1.1", aliasDuplicateObjects: false, lineWidth: 0 }).trimEnd();
}
