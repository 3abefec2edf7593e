import { CST, Lexer } from "yaml";
import { counted } from "./text.ts";

export const MAX_YAML_DEPTH = 100;
/** Spaces, line ends and comments take less of the parser's memory than values and punctuation do. */
const WEIGHT_OF_A_BLANK = 0.5;

const MARKS: readonly string[] = [CST.DOCUMENT, CST.FLOW_END, CST.SCALAR];

/**
 * Where and why a YAML text is too much to parse, if it is. The parser takes about a kilobyte for each token and cannot
 * be interrupted, so this counts them first, in linear time and no memory.
 */
export function yamlExcess(
  text: string,
  maxTokens: number,
  maxAnchors = Infinity,
): { offset: number; message: string } | undefined {
  let [offset, tokens, depth, anchors, isScalar] = [0, 0, 0, 0, false];
  for (const source of new Lexer().lex(text)) {
    const type = isScalar ? "scalar" : CST.tokenType(source);
    isScalar = source === CST.SCALAR;
    if (source === CST.FLOW_END) depth = 0;
    if (MARKS.includes(source)) continue;
    if (type === "flow-seq-start" || type === "flow-map-start") depth++;
    if (type === "flow-seq-end" || type === "flow-map-end") depth = Math.max(0, depth - 1);
    if (type === "anchor" || type === "alias") anchors++;
    tokens += type === "space" || type === "newline" || type === "comment" ? WEIGHT_OF_A_BLANK : 1;

    if (depth > MAX_YAML_DEPTH) return { offset, message: `nested more than ${MAX_YAML_DEPTH} levels deep` };
    if (anchors > maxAnchors)
      return {
        offset,
        message: `there are more than ${counted(maxAnchors, "anchor or alias", "anchors and aliases")}`,
      };
    if (tokens > maxTokens) return { offset, message: `there are more than ${counted(maxTokens, "YAML token")}` };
    offset += source.length;
  }
  return undefined;
}
