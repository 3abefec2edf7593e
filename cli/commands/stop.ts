import { setTimeout as sleep } from "node:timers/promises";
import { Command } from "commander";
import { isVerdict } from "../../shared/kinds/run.ts";
import { SECOND } from "../../shared/base/time.ts";
import { findRun, withFilterOptions, type FilterOptions } from "../find-run.ts";
import { remoteApi } from "../session.ts";
import { note } from "../terminal/output.ts";
import { showRun } from "../views/show-run.ts";
import { viewOf } from "../views/views.ts";

/** Most runs end within a step. One that has more to clean up is shown as it stands. */
const MAX_WAIT = 10 * SECOND;

export function stopCommand(): Command {
  return withFilterOptions(new Command("stop"))
    .description("Stop a run. It cleans up, and never passes")
    .argument("<id>", "a run's id, or a name for its newest run")
    .action(stop);
}

async function stop(idOrName: string, options: FilterOptions): Promise<void> {
  const api = remoteApi(options);
  const id = await findRun(api, idOrName, options);
  note(`Stopping ${id} at ${options.url ?? ""}`);
  let object = await api.stop(id);
  for (const until = Date.now() + MAX_WAIT; !isVerdict(object.status.phase) && Date.now() < until;) {
    await sleep(SECOND / 4);
    object = await api.get(id);
  }
  await showRun(api, object, viewOf(object.kind), options);
}
