import { execFile } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { succeed } from "../lab/child.ts";
import { scratchFolder } from "../lab/folders.ts";
import { startHttpServer, type Received, type Reply } from "../lab/http-server.ts";

export type GitServer = Awaited<ReturnType<typeof startGitServer>>;

/** Git's own smart HTTP on loopback, where anyone may fetch and push. */
export async function startGitServer() {
  const root = scratchFolder("git");
  const server = await startHttpServer((request) => httpBackend(root, request));

  /** A new repository with the branch `main`. */
  async function repository(name: string) {
    const cwd = join(root, `${name}.git`);
    mkdirSync(cwd);
    const identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"];
    const git = async (...args: string[]) => (await succeed("git", [...identity, ...args], { cwd })).trim();
    await git("init", "--initial-branch=main");
    return {
      url: `${server.url}/${name}.git`,
      git,
      /** Writes each file as JSON, which is also YAML, and gives the commit's id. */
      async commit(files: Record<string, object>) {
        for (const [path, content] of Object.entries(files)) {
          mkdirSync(dirname(join(cwd, path)), { recursive: true });
          writeFileSync(join(cwd, path), JSON.stringify(content));
        }
        await git("add", "--all");
        await git("commit", "--allow-empty", `--message=Change ${name}`);
        return git("rev-parse", "HEAD");
      },
    };
  }

  return { repository, stop: () => server.stop() };
}

function httpBackend(root: string, { method, url, headers, bytes }: Received): Promise<Reply> {
  const env = {
    PATH: process.env.PATH,
    GIT_PROJECT_ROOT: root,
    GIT_HTTP_EXPORT_ALL: "1",
    REMOTE_USER: "anyone",
    REQUEST_METHOD: method,
    PATH_INFO: url.pathname,
    QUERY_STRING: url.search.slice(1),
    CONTENT_TYPE: headers["content-type"],
    HTTP_CONTENT_ENCODING: headers["content-encoding"],
  };
  return new Promise((resolve, reject) => {
    execFile("git", ["http-backend"], { env, encoding: "buffer" }, (error: Error | null, output) => {
      if (error) {
        reject(error);
        return;
      }
      const end = output.indexOf("\r\n\r\n");
      const lines = output.subarray(0, end).toString().split("\r\n");
      const { Status = "200", ...fields } = Object.fromEntries(lines.map((line) => line.split(": ")));
      resolve({ status: Number.parseInt(Status), headers: fields, body: output.subarray(end + 4) });
    })
      .stdin!.on("error", () => undefined)
      .end(bytes);
  });
}
