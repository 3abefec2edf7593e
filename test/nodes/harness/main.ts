import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { buildIfChanged } from "../../lab/build.ts";
import { ROOT } from "../../lab/folders.ts";
import { CONTROL_NETWORK } from "./network.ts";
import { installNodePrograms } from "./programs.ts";
import { cgroupHierarchies, createSandbox } from "./sandbox.ts";

/** In memory, so that it goes with the namespaces. */
const SCRATCH = "/run/scratch";

function refuse(reason: string): never {
  console.error(`The tests on real nodes cannot run: ${reason}`);
  process.exit(2);
}

if (process.getuid?.() !== 0) refuse("they need root, to create namespaces and cgroups. Run them with sudo.");
if (!cgroupHierarchies().some(({ controllers }) => controllers === "memory"))
  refuse("they need cgroup v1, and this machine has only v2.");

await Promise.all([installNodePrograms(), buildIfChanged("cli")]);

const sandbox = await createSandbox("control", process.env);
await sandbox.run("mount -t tmpfs tmpfs /run", `mkdir ${SCRATCH}`, ...CONTROL_NETWORK);

const vitest = [join(ROOT, "node_modules/vitest/vitest.mjs"), "run", "--config=vitest.nodes.config.ts"];
const command = sandbox.enter("env", `--chdir=${ROOT}`, process.execPath, ...vitest, ...process.argv.slice(2));
const env = { ...process.env, TMPDIR: SCRATCH, PODLESS_LAB_SCRATCH: SCRATCH, PODLESS_IN_SANDBOX: "true" };
const [code] = await once(spawn("sh", command, { env, stdio: "inherit" }), "exit");
await sandbox.stop();
process.exitCode = code ?? 1;
