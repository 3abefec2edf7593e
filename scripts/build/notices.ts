import { readdir, readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { Metafile } from "esbuild";

const PACKAGE_FOLDER = /^.*node_modules\/(?:@[^/]+\/)?[^/]+/;

/** A bundle is a copy of other people's packages, whose licences must travel with it. */
export async function writeNotices({ outputs }: Metafile, root: string, outdir: string): Promise<void> {
  const inputs = Object.values(outputs).flatMap((output) => Object.keys(output.inputs));
  const folders = new Set(inputs.flatMap((input) => PACKAGE_FOLDER.exec(input.replace(/^later:/, "")) ?? []));
  const packagesByText = new Map<string, Set<string>>();
  for (const folder of folders) {
    const { title, text } = await licenceOf(folder.startsWith("/") ? folder : join(root, folder));
    packagesByText.set(text, (packagesByText.get(text) ?? new Set<string>()).add(title));
  }
  const sections = [...packagesByText].map(([text, titles]) => `${[...titles].sort().join("\n")}\n\n${text}\n`);
  await writeFile(join(outdir, "THIRD-PARTY-NOTICES.txt"), sections.sort().join(`\n${"-".repeat(80)}\n\n`));
}

async function licenceOf(folder: string): Promise<{ title: string; text: string }> {
  const manifest = await readFile(join(folder, "package.json"), "utf8");
  const { name, version, license } = JSON.parse(manifest) as Record<string, string>;
  const files = (await readdir(folder)).filter((file) => /^(licen[cs]e|notice|copying)/i.test(file)).sort();
  const texts = await Promise.all(files.map((file) => readFile(join(folder, file), "utf8")));
  return {
    title: `${name ?? ""} ${version ?? ""}`,
    text: texts.join("\n").trim() || `Licence: ${license ?? "not stated"}`,
  };
}
