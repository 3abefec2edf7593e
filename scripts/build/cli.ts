import { bundle } from "./bundle.ts";

export async function buildCli(): Promise<void> {
  // dynalite has a native part, so it is installed rather than bundled.
  await bundle("cli", { entryPoints: { podless: "cli/main.ts" }, external: ["dynalite"] });
}
