import { Command, Option } from "commander";
import * as z from "zod";
import { mapConcurrently } from "../../shared/base/concurrency.ts";
import { duration, urlOption } from "../options.ts";
import { remoteApi } from "../session.ts";
import { note, print, printData } from "../terminal/output.ts";
import { reportCsv, reportLines, reportMarkdown } from "../views/report.ts";

interface ReportOptions {
  readonly url?: string;
  readonly cluster?: string;
  readonly since: string;
  readonly output?: "json" | "yaml" | "markdown" | "csv";
}

export function reportCommand(): Command {
  return new Command("report")
    .description("Sum up the drills that were run and the releases that were verified")
    .option("--since <duration>", "how far back to go, in whole days of UTC", duration, "90d")
    .option("--cluster <name>", "only this cluster")
    .addOption(urlOption())
    .addOption(
      new Option("-o, --output <format>", "print the report in this format").choices([
        "json",
        "yaml",
        "markdown",
        "csv",
      ]),
    )
    .action(report);
}

const clustersSchema = z.object({ clusters: z.array(z.string()) });

async function report({ cluster, since, output, ...options }: ReportOptions): Promise<void> {
  const api = remoteApi(options);
  const clusters =
    cluster === undefined
      ? clustersSchema.parse(await api.request({ method: "GET", path: "/v1/clusters" })).clusters
      : [cluster];
  const items = await mapConcurrently(clusters, new AbortController().signal, (name) => api.report(name, since));
  if (items.length === 0) note("No cluster is configured, so there is nothing to report.");
  if (output === "json" || output === "yaml") return printData({ items }, output);
  if (output === "csv") print(reportCsv(items));
  else if (output === "markdown") print(items.map(reportMarkdown).join("\n\n"));
  else print(...items.flatMap((item, index) => [...(index > 0 ? [""] : []), ...reportLines(item)]));
}
