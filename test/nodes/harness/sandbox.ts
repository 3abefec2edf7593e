import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { start, succeed } from "../../lab/child.ts";

const NAMESPACES = ["--mount", "--net", "--ipc", "--uts", "--cgroup"];

/** Moves the shell into the cgroups that come before `--`, and then becomes the command after it. */
const JOIN_CGROUPS = 'until [ "$1" = -- ]; do echo $$ >"$1/cgroup.procs" || exit; shift; done; shift; exec "$@"';

/** A shell reaps the orphans that a PID namespace's first process inherits. */
const FIRST_PROCESS = "echo ready; while :; do sleep 3600; done";

/** Waits for its input to close. A cgroup can be removed only once its last process has ended, hence the loop. */
const REMOVE_CGROUPS = `read -r _
for cgroup; do
  for _ in $(seq 300); do [ -d "$cgroup" ] || break; find "$cgroup" -depth -type d -delete || sleep 0.2; done
done`;

/** The cgroup v1 hierarchies, each with the cgroup that this process is in. */
export function cgroupHierarchies() {
  return readFileSync("/proc/self/cgroup", "utf8")
    .split("\n")
    .map((line) => line.split(":"))
    .flatMap(([, controllers, path]) =>
      controllers ? { controllers, mount: join("/sys/fs/cgroup", controllers.replace("name=", "")), path: path! } : [],
    );
}

export type Sandbox = Awaited<ReturnType<typeof createSandbox>>;

/**
 * New mount, PID, network, IPC, UTS and cgroup namespaces, with no route out. Their processes, mounts, network and
 * cgroups go when `stop` is called or this process ends, even by SIGKILL. Sandboxes can be nested.
 */
export async function createSandbox(hostname: string, env: NodeJS.ProcessEnv) {
  const cgroups = createCgroups(`podless-${hostname}-${randomUUID()}`);
  const inCgroups = (...command: string[]) => ["-c", JOIN_CGROUPS, "sh", ...cgroups.folders, "--", ...command];
  const unshare = ["unshare", ...NAMESPACES, "--pid", "--fork", "--kill-child", "--mount-proc"];
  const holder = start("sh", inCgroups(...unshare, "sh", "-c", FIRST_PROCESS), { env });
  await holder.printed(/ready/);

  let ended = false;
  void holder.exited.then(() => (ended = true));

  /** The arguments with which `sh` runs a command inside. */
  function enter(...command: string[]) {
    // Another process could have the holder's id by now.
    if (ended) throw new Error(`The namespaces of ${hostname} are gone.`);
    const pid = `--pid=/proc/${holder.pid}/ns/pid_for_children`;
    return inCgroups("nsenter", `--target=${holder.pid}`, ...NAMESPACES, pid, ...command);
  }

  const sandbox = {
    /** Names the network namespace to `ip`. */
    pid: holder.pid,
    enter,
    start: (...command: string[]) => start("sh", enter(...command), { env }),
    /** Runs shell commands in order, and fails at the first that does. */
    run: (...commands: string[]) => succeed("sh", enter("sh", "-ec", commands.join("\n")), { env }),
    async stop() {
      await holder.stop();
      await cgroups.remove();
    },
  };

  await sandbox.run(
    `hostname ${hostname}`,
    "ip link set lo up",
    // Of the kernel's settings, only the network's belong to a namespace.
    "mount --bind /proc/sys /proc/sys",
    "mount --bind /proc/sys/net /proc/sys/net",
    "mount -o remount,bind,ro /proc/sys",
    "echo 1 >/proc/sys/net/ipv4/ip_forward",
    // Mounted again, these show only the new network and the new cgroups.
    "umount --recursive /sys",
    "mount -t sysfs -o ro sysfs /sys",
    "mount -t tmpfs tmpfs /sys/fs/cgroup",
    ...cgroupHierarchies().map(
      ({ controllers, mount }) =>
        `mount --mkdir -t cgroup -o ${controllers.replace(/^name=/, "none,name=")} cgroup ${mount}`,
    ),
  );
  return sandbox;
}

/** A child of this process's cgroup in each hierarchy, so that the limits on this process hold there too. */
function createCgroups(name: string) {
  const hierarchies = cgroupHierarchies().map((each) => ({ ...each, folder: join(each.mount, each.path, name) }));
  const folders = hierarchies.map(({ folder }) => folder);
  // It has a session of its own, so that it outlives a signal to the whole process group.
  const remover = spawn("sh", ["-c", REMOVE_CGROUPS, "sh", ...folders], {
    detached: true,
    stdio: ["pipe", "ignore", "ignore"],
  });
  const removed = once(remover, "exit");
  for (const { controllers, folder } of hierarchies) {
    mkdirSync(folder);
    // A new cpuset has no CPU and no memory, and so takes no process.
    for (const file of controllers === "cpuset" ? ["cpuset.cpus", "cpuset.mems"] : [])
      writeFileSync(join(folder, file), readFileSync(join(folder, "..", file)));
  }
  return {
    folders,
    async remove() {
      remover.stdin.end();
      await removed;
    },
  };
}
