import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { start } from "../../lab/child.ts";
import { eventually } from "../../lab/eventually.ts";
import { ROOT } from "../../lab/folders.ts";
import { cgroupHierarchies } from "./sandbox.ts";

const OWNER = `
  import { createSandbox } from ${JSON.stringify(join(import.meta.dirname, "sandbox.ts"))};
  const sandbox = await createSandbox("killed", process.env);
  await sandbox.run("setsid sleep 3600 >/dev/null 2>&1 3>&- &", "mkdir /sys/fs/cgroup/memory/pod");
  console.log("running");
`;

const cgroups = () =>
  cgroupHierarchies()
    .map(({ mount, path }) => join(mount, path))
    .flatMap((parent) => readdirSync(parent).flatMap((name) => (name.includes("killed") ? join(parent, name) : [])));

it("leaves no process and no cgroup when its owner is killed", async () => {
  const owner = start(process.execPath, ["--import=tsx", "--input-type=module", "--eval", OWNER], { cwd: ROOT });
  await owner.printed(/running/);
  expect(cgroups()).toHaveLength(cgroupHierarchies().length);
  const pids = readFileSync(join(cgroups()[0]!, "cgroup.procs"), "utf8").trim().split("\n");
  expect(pids.length).toBeGreaterThan(2);

  await owner.stop("SIGKILL");
  await eventually(() => expect([cgroups(), pids.filter((pid) => existsSync(`/proc/${pid}`))]).toEqual([[], []]));
});
