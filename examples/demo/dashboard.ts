import type { ChildProcess } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { exitCodeOf, podless } from "./podless.ts";

interface Dashboard {
  /** The address of the `podless serve` that it shows. */
  readonly api: string;
  stayUntilInterrupted(): Promise<void>;
}

/** `podless serve` with no cluster and a folder that is thrown away, and `podless ui` before it. */
export async function openDashboard(): Promise<Dashboard> {
  const folder = mkdtempSync(join(tmpdir(), "podless-demo-"));
  const config = join(folder, "podless.yaml");
  writeFileSync(config, "clusters: {}\n");
  const servers: ChildProcess[] = [];

  function start(args: readonly string[]): Promise<string> {
    const server = podless([...args, "--port", "0"], ["ignore", "ignore", "pipe"]);
    servers.push(server);
    return addressOf(server);
  }

  const stop = (): void => servers.forEach((server) => server.kill());
  for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, stop);
  process.once("exit", () => {
    stop();
    rmSync(folder, { recursive: true, force: true });
  });

  const api = await start(["serve", "--config", config, "--data", join(folder, "data")]);
  const url = await start(["ui", "--url", api]);
  const ended = Promise.all(servers.map(exitCodeOf));
  console.log(`Open ${url} to watch.`);
  return {
    api,
    async stayUntilInterrupted() {
      console.log(`Both runs are at ${url}, until Ctrl-C.`);
      await ended;
    },
  };
}

function addressOf(server: ChildProcess): Promise<string> {
  let said = "";
  return new Promise((resolve, reject) => {
    server.stderr?.on("data", (text: Buffer) => {
      said += text.toString();
      const [, url] = /(?:Serving on|is at) (\S+)\n/.exec(said) ?? [];
      if (url) resolve(url);
    });
    server.once("close", () => reject(new Error(said)));
  });
}
