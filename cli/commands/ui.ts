import { fileURLToPath } from "node:url";
import { Command } from "commander";
import { onInterrupt } from "../interrupt.ts";
import { ignoredConfigOption } from "../find-run.ts";
import { portOption, urlOption } from "../options.ts";
import { note } from "../terminal/output.ts";
import { serveDashboard } from "./ui/server.ts";

interface UiOptions {
  readonly url: string;
  readonly port: number;
}

export function uiCommand(): Command {
  return new Command("ui")
    .description("Show runs, and why each ended as it did, in a browser")
    .addOption(urlOption().default("http://127.0.0.1:8700"))
    .addOption(portOption(8701))
    .addOption(ignoredConfigOption())
    .action(showUntilInterrupted);
}

async function showUntilInterrupted({ url, port }: UiOptions): Promise<void> {
  using interrupt = onInterrupt();
  // The build puts the pages beside the CLI's own files.
  const dashboard = await serveDashboard(port, url, fileURLToPath(new URL("ui", import.meta.url)));
  note(`Reading runs from ${url}`);
  note(`The dashboard is at ${dashboard.url}`);
  await interrupt.promise;
  dashboard.close();
}
