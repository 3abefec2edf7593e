import { bundle } from "./bundle.ts";

export async function buildCli(): Promise<void> {
  // These have a native part, so they are installed rather than bundled.
  await bundle("cli", { entryPoints: { podless: "cli/main.ts" }, external: ["dynalite", "level"] });
}
