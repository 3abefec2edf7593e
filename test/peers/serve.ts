import { randomUUID } from "node:crypto";
import type { Child } from "../lab/child.ts";
import { runCli, startCli } from "../lab/cli.ts";
import { scratchFile, scratchFolder } from "../lab/folders.ts";
import { freePort } from "../lab/ports.ts";
import type { Cluster } from "../nodes/cluster.ts";

/** How podless learns of a change. With "resync" it may not watch, and so is like a stack without its webhook. */
export const MODES = ["watch", "resync"] as const;

interface ServeOptions {
  /** The content of `podless.yaml`, with one cluster. The namespaces that it lists must exist. */
  config: object;
  mode?: (typeof MODES)[number];
  env?: NodeJS.ProcessEnv;
}

const RESYNC_SECONDS = { watch: 60, resync: 5 };

export type Serve = Awaited<ReturnType<typeof startServe>>;

/** The built `podless serve`, with only the RBAC permissions that `podless manifests` prints for its configuration. */
export async function startServe(kube: Cluster, { config, mode = "watch", env }: ServeOptions) {
  const configFile = scratchFile("podless.yaml", config);
  const rbac = await printedRbac(configFile);
  await kube.apply(mode === "watch" ? rbac : rbac.map(withoutWatch));
  const user = `serve-${randomUUID()}`;
  const groups = rbac.flatMap(({ subjects = [] }) => subjects.map(({ name }: any) => name));
  const kubeconfig = kube.kubeconfigFor(user, [...new Set(groups)]).file;

  const port = await freePort();
  const url = `http://127.0.0.1:${port}`;
  const flags = [`--config=${configFile}`, `--port=${port}`, `--data=${scratchFolder("data")}`];
  const processes: Child[] = [];

  async function launch() {
    const child = startCli(["serve", ...flags, `--resync=${RESYNC_SECONDS[mode]}`], {
      env: { KUBECONFIG: kubeconfig, TMPDIR: scratchFolder("tmp"), ...env },
    });
    processes.push(child);
    await child.printed(/Serving on/);
  }

  await launch();
  return {
    url,
    configFile,
    /** Its name in `kube.calls({ user })`. */
    user,
    /** Runs a command against it. */
    cli: (...args: string[]) => runCli(args, { env: { PODLESS_URL: url } }),
    /** The runs that its API lists, with a query such as "kind=HelmTest". */
    runs: async (query = ""): Promise<any[]> => ((await (await fetch(`${url}/v1/runs?${query}`)).json()) as any).items,
    /** What it has published, across restarts. A kill may cut the last line short. */
    events: (): any[] =>
      processes.flatMap(({ output }) => output.stdout.split("\n").slice(0, -1)).map((line) => JSON.parse(line)),
    log: () => processes.map(({ output }) => output.stderr).join(""),
    /** Its calls that RBAC refused, other than the watches that "resync" withholds. */
    refusals: async () =>
      (await kube.calls({ user, code: 403 })).filter((call) =>
        call.verb === "watch" ? mode === "watch" : call.forbiddenByRbac,
      ),
    /** Kills it, and starts it again on the same port and data. */
    async restart(whileDown?: () => Promise<unknown>) {
      await processes.at(-1)!.stop();
      await whileDown?.();
      await launch();
    },
    /** Kills it and removes its roles, which would otherwise add to those of the next. */
    async stop() {
      await processes.at(-1)!.stop();
      for (const object of rbac) await kube.delete(object);
    },
  };
}

async function printedRbac(configFile: string): Promise<any[]> {
  const { code, stdout, stderr } = await runCli(["manifests", "--config", configFile, "--only=rbac", "-o", "json"]);
  if (code !== 0) throw new Error(`podless manifests failed: ${stderr}`);
  return JSON.parse(stdout).items;
}

function withoutWatch(object: any) {
  const rules = object.rules
    ?.map((rule: any) => ({ ...rule, verbs: rule.verbs.filter((verb: string) => verb !== "watch") }))
    .filter(({ verbs }: any) => verbs.length > 0);
  return { ...object, rules };
}
