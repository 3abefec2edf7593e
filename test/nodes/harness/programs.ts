import { createHash } from "node:crypto";
import {
  chmodSync,
  copyFileSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { machine } from "node:os";
import { join } from "node:path";
import { succeed } from "../../lab/child.ts";
import { CACHE } from "../../lab/folders.ts";
import { exclusively } from "../../lab/lock.ts";
import { programPath, PROGRAMS, type Program } from "../../lab/programs.ts";

/** What tests on real nodes need from conda-forge beyond the lab's programs. Nothing can be installed once they run. */
export const NODE_PROGRAMS = {
  scheduler: { command: "kube-scheduler", packages: PROGRAMS.apiServer.packages },
  kubelet: { command: "kubelet", packages: PROGRAMS.apiServer.packages },
  kubeProxy: { command: "kube-proxy", packages: PROGRAMS.apiServer.packages },
  argocd: { command: "argocd", packages: ["argocd-cli"] },
  redis: { command: "redis-server", packages: ["redis-server"] },
} satisfies Record<string, Program>;

const DEBIAN_PACKAGES = [
  ...["containerd", "runc", "containernetworking-plugins", "busybox-static"],
  ...["nftables", "libnftables1", "libnftnl11", "libjansson4", "libedit2"],
];

const sha256 = (data: string | Buffer) => createHash("sha256").update(data).digest("hex");

/** Debian's packages are unpacked here, and not installed. */
export const DEBIAN_ROOT = join(CACHE, "debian", sha256(DEBIAN_PACKAGES.join()).slice(0, 16));

export const DEBIAN_ENV = {
  PATH: `${DEBIAN_ROOT}/usr/bin:${DEBIAN_ROOT}/usr/sbin:/usr/bin:/usr/sbin:/bin:/sbin`,
  LD_LIBRARY_PATH: `${DEBIAN_ROOT}/usr/lib/${machine()}-linux-gnu`,
};

/** The only image that nodes have. Its registry is a closed port, so that a pull fails at once. */
export const BUSYBOX = "127.0.0.1:1/busybox:1";
export const BUSYBOX_ARCHIVE = join(DEBIAN_ROOT, "busybox.tar");

export async function installNodePrograms(): Promise<void> {
  const fromLab = ["etcd", "apiServer", "kubectl", "openssl", "helm", "prometheus"] as const;
  for (const program of [...fromLab, ...Object.values(NODE_PROGRAMS)]) await programPath(program);
  await exclusively(`${DEBIAN_ROOT}.lock`, async () => {
    if (!existsSync(BUSYBOX_ARCHIVE)) await unpackDebianPackages();
  });
}

async function unpackDebianPackages() {
  process.stderr.write(`Unpacking ${DEBIAN_PACKAGES.join(" ")} from Debian into ${DEBIAN_ROOT}\n`);
  const work = join(DEBIAN_ROOT, "work");
  const options = { cwd: work, env: process.env };
  rmSync(DEBIAN_ROOT, { recursive: true, force: true });
  mkdirSync(work, { recursive: true });
  await succeed("apt-get", ["download", ...DEBIAN_PACKAGES], options);
  for (const file of readdirSync(work)) await succeed("dpkg-deb", ["--extract", file, DEBIAN_ROOT], options);
  // The archive comes last, and so says that all the rest is there.
  renameSync(await buildBusyboxImage(work), BUSYBOX_ARCHIVE);
  rmSync(work, { recursive: true });
}

/** Writes an image of one layer in the format of `docker save`, and gives its path. */
async function buildBusyboxImage(work: string): Promise<string> {
  const options = { cwd: work, env: process.env };
  const busybox = join(work, "layer/bin/busybox");
  for (const folder of ["bin", "etc", "tmp"]) mkdirSync(join(work, "layer", folder), { recursive: true });
  chmodSync(join(work, "layer/tmp"), 0o1777);
  copyFileSync(join(DEBIAN_ROOT, "bin/busybox"), busybox);
  const applets = (await succeed(busybox, ["--list"], options)).trim().split("\n");
  for (const applet of applets) if (applet !== "busybox") symlinkSync("busybox", join(work, "layer/bin", applet));
  await succeed("tar", ["-cf", "layer.tar", "-C", "layer", "."], options);

  const config = {
    os: "linux",
    architecture: process.arch === "x64" ? "amd64" : process.arch,
    // With this command it also serves as each pod's sandbox image.
    config: { Env: ["PATH=/bin"], Cmd: ["sleep", "2147483647"] },
    rootfs: { type: "layers", diff_ids: [`sha256:${sha256(readFileSync(join(work, "layer.tar")))}`] },
  };
  const manifest = [{ Config: "config.json", RepoTags: [BUSYBOX], Layers: ["layer.tar"] }];
  writeFileSync(join(work, "config.json"), JSON.stringify(config));
  writeFileSync(join(work, "manifest.json"), JSON.stringify(manifest));
  await succeed("tar", ["-cf", "image.tar", "manifest.json", "config.json", "layer.tar"], options);
  return join(work, "image.tar");
}
