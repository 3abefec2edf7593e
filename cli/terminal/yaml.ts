import { Document, Scalar, visit } from "yaml";
import { escapeUnsafe, UNSAFE_IN_DATA } from "./text.ts";

/** YAML 1.1, so that text such as "no" is quoted for kubectl's sake. */
export function yamlText(value: unknown): string {
  const document = new Document(value, { version: "1.1", aliasDuplicateObjects: false });
  visit(document, {
    Scalar(_, node) {
      // Only double quotes have escapes, and keep a line that starts with "::" from being a command to GitHub.
      if (typeof node.value === "string" && (node.value.search(UNSAFE_IN_DATA) >= 0 || /^[^\S\n]*::/m.test(node.value)))
        node.type = Scalar.QUOTE_DOUBLE;
    },
  });
  return escapeUnsafe(document.toString({ lineWidth: 0, doubleQuotedAsJSON: true, directives: false })).trimEnd();
}
