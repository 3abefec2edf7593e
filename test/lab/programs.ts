import { spawnSync } from "node:child_process";
import { accessSync, constants, existsSync, rmSync, writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { succeed } from "./child.ts";
import { CACHE } from "./folders.ts";
import { exclusively } from "./lock.ts";

/** To use another, declare one of these in your own file. It is installed when first asked for. */
export interface Program {
  command: string;
  /** The conda-forge packages that bring it. Programs with the same list share one installation. */
  packages: readonly string[];
  /** What `--version` must print, where not every version will do. */
  version?: RegExp;
}

const KUBERNETES_PACKAGES = ["kubernetes-server", "kubernetes-client"];

export const PROGRAMS = {
  etcd: { command: "etcd", packages: ["etcd"] },
  apiServer: { command: "kube-apiserver", packages: KUBERNETES_PACKAGES },
  controllerManager: { command: "kube-controller-manager", packages: KUBERNETES_PACKAGES },
  kubectl: { command: "kubectl", packages: KUBERNETES_PACKAGES },
  openssl: { command: "openssl", packages: ["openssl"] },
  helm: { command: "helm", packages: ["kubernetes-helm"] },
  prometheus: { command: "prometheus", packages: ["prometheus"] },
  // The package leaves out what its server needs, and what EventBridge needs to deliver to a target.
  moto: { command: "moto_server", packages: ["moto=5", "flask", "flask-cors", "jsonpath-ng"] },
  node24: { command: "node", packages: ["nodejs=24"], version: /^v24\./ },
} satisfies Record<string, Program>;

/** A program, the name of one above, or "kubernetes" for all that `startKubernetes` needs. */
export type Need = Program | keyof typeof PROGRAMS | "kubernetes";

/** The path of a program, which is installed if it must be. */
export async function programPath(need: Exclude<Need, "kubernetes">): Promise<string> {
  const program = typeof need === "string" ? PROGRAMS[need] : need;
  return find(program) ?? (await install(program));
}

/**
 * For `describe.skipIf(lacks("kubernetes", "helm"))`: whether one is neither here nor installable.
 * It then says what to install, and with `CI` set it throws.
 */
export function lacks(...needs: Need[]): boolean {
  const missing = installer() ? [] : needs.flatMap(programsOf).filter((program) => !find(program));
  if (missing.length === 0) return false;
  if (process.env.CI) throw new Error(`CI may skip no suite, but ${advice(missing)}`);
  process.stderr.write(`A suite is skipped: ${advice(missing)}\n`);
  return true;
}

/** For a server that conda-forge does not have, so that the lab cannot install it. */
export function lacksDebian(name: string, program: string): boolean {
  if (existsSync(program)) return false;
  process.stderr.write(`A suite is skipped: it needs Debian's package ${name}.\n`);
  return true;
}

/** Installs ahead of the tests, whose deadlines are not meant for downloads. */
export async function installPrograms(): Promise<void> {
  if (installer()) for (const program of Object.values(PROGRAMS)) await programPath(program);
}

function programsOf(need: Need): Program[] {
  if (need !== "kubernetes") return [typeof need === "string" ? PROGRAMS[need] : need];
  return [PROGRAMS.etcd, PROGRAMS.apiServer, PROGRAMS.controllerManager, PROGRAMS.kubectl, PROGRAMS.openssl];
}

function advice(missing: Program[]): string {
  const commands = missing.map(({ command }) => command).join(", ");
  const packages = [...new Set(missing.flatMap((program) => program.packages))].join(" ");
  return `${commands} cannot be found. Install micromamba, mamba or conda, or put conda-forge's ${packages} on PATH.`;
}

function find(program: Program): string | undefined {
  const fits = (path: string) =>
    program.version?.test(spawnSync(path, ["--version"], { encoding: "utf8" }).stdout) ?? true;
  const own = executables(program.command, [process.env.KUBEBUILDER_ASSETS, ...searchPath()]).find(fits);
  if (own !== undefined || !existsSync(receiptOf(program))) return own;
  return executables(program.command, [join(prefixOf(program), "bin")])[0];
}

async function install(program: Program): Promise<string> {
  const conda = installer();
  if (conda === undefined) throw new Error(advice([program]));
  // A conda prefix cannot be moved, so it is built in place, and counts only once it has its receipt.
  await exclusively(join(CACHE, "install.lock"), async () => {
    if (existsSync(receiptOf(program))) return;
    process.stderr.write(`Installing ${program.packages.join(" ")} from conda-forge into ${CACHE}\n`);
    rmSync(prefixOf(program), { recursive: true, force: true });
    const flags = ["--yes", "--quiet", "--override-channels", "--channel=conda-forge"];
    await succeed(conda, ["create", ...flags, "--prefix", prefixOf(program), ...program.packages], {
      env: process.env,
    });
    writeFileSync(receiptOf(program), "");
  });
  const path = find(program);
  if (path === undefined) throw new Error(`${program.packages.join(" ")} did not bring ${program.command}.`);
  return path;
}

const prefixOf = ({ packages }: Program) => join(CACHE, "programs", packages.join("_").replace(/[^\w.-]/g, "-"));
const receiptOf = (program: Program) => join(prefixOf(program), "installed");
const searchPath = () => (process.env.PATH ?? "").split(delimiter);
const installer = () => ["micromamba", "mamba", "conda"].flatMap((name) => executables(name, searchPath()))[0];

function executables(command: string, folders: (string | undefined)[]): string[] {
  return folders.flatMap((folder) => {
    if (!folder) return [];
    try {
      accessSync(join(folder, command), constants.X_OK);
      return [join(folder, command)];
    } catch {
      return [];
    }
  });
}
