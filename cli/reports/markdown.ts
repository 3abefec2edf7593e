import { writeReport } from "./write.ts";

export { code, codeBlock, markdownTable } from "../../shared/base/markdown.ts";

export function writeMarkdown(file: string, blocks: readonly string[]): void {
  writeReport("the summary", file, `${blocks.join("\n\n")}\n`);
}
