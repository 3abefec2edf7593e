import { Command } from "commander";
import { runOfObject } from "../../shared/kinds/run-object.ts";
import { timestamp } from "../../shared/base/time.ts";
import { EXIT_OF_PHASE, exitWith } from "../exit.ts";
import { findRun, withFilterOptions, type FilterOptions } from "../find-run.ts";
import { wantsReports, withReportOptions, type ReportOptions } from "../options.ts";
import { remoteApi } from "../session.ts";
import { print } from "../terminal/output.ts";
import { plain } from "../terminal/text.ts";
import { showRun } from "../views/show-run.ts";
import { viewOf } from "../views/views.ts";

export function getCommand(): Command {
  return withReportOptions(withFilterOptions(new Command("get")))
    .description("Show a run, and exit with the code of its verdict")
    .argument("<id>", "a run's id, or a name or a service for its newest run")
    .action(get);
}

async function get(idOrName: string, options: FilterOptions & ReportOptions): Promise<void> {
  const api = remoteApi(options);
  const object = await api.get(await findRun(api, idOrName, options));
  const { id, createdAt, startedBy, status } = runOfObject(object);
  if (!options.output) print(id, `Started ${timestamp(createdAt)} by ${plain(startedBy)}`, "");
  await showRun(api, object, viewOf(object.kind), options);
  if (wantsReports(options)) (await import("../reports/verdict.ts")).writeReports(options, [runOfObject(object)]);
  exitWith(EXIT_OF_PHASE[status.phase]);
}
