import { randomUUID } from "node:crypto";
import { createAuthority, privateKey } from "./certificates.ts";
import { type Child, type ChildOptions, start } from "./child.ts";
import { scratchFile, scratchFolder } from "./folders.ts";
import { writeKubeconfig } from "./kubeconfig.ts";
import { kubernetesAdmin } from "./kubernetes-admin.ts";
import { auditLog } from "./kubernetes-audit.ts";
import { type Authenticate, startTokenWebhook } from "./kubernetes-tokens.ts";
import { freePort } from "./ports.ts";
import { programPath } from "./programs.ts";

export { ref } from "./kubernetes-admin.ts";

export interface KubernetesOptions {
  /** Namespaces to create. */
  namespaces?: readonly string[];
  /** CRDs to install: files' paths, or objects. */
  crds?: readonly (string | object)[];
  /** Runs kube-controller-manager with just these, such as "disruption", "garbagecollector" or "job". */
  controllers?: readonly string[];
  /** Judges bearer tokens that the lab did not issue. */
  authenticate?: Authenticate;
  apiServerFlags?: readonly string[];
  /** Serves real nodes and their pods at this address, in place of loopback. Only `startCluster` gives it. */
  addressForNodes?: string;
}

export type Kubernetes = Awaited<ReturnType<typeof startKubernetes>>;

// Collecting garbage less often saves CPU at the start, for some more memory.
const GO_ENV = { GOGC: "300" };

/** Of the Service `kubernetes`, which gets the first address of the range. */
const API_SERVICE_ADDRESS = "10.0.0.1";

/** A real etcd and kube-apiserver on loopback, with RBAC on. There is no kubelet: a test sets Pods' status itself. */
export async function startKubernetes(options: KubernetesOptions = {}) {
  const [authority, tokens, port] = await Promise.all([
    createAuthority(),
    startTokenWebhook(options.authenticate),
    freePort(),
  ]);
  const { ca } = authority;
  const address = options.addressForNodes ?? "127.0.0.1";
  const url = `https://${address}:${port}`;
  const [adminToken, controllerToken] = [randomUUID(), randomUUID()];
  const admin = kubernetesAdmin(url, ca, adminToken);
  const kubeconfig = writeKubeconfig(url, ca, { token: adminToken });
  const componentKubeconfig = writeKubeconfig(url, ca, { token: controllerToken }).file;
  const audit = auditLog((path) => admin.request("GET", path));
  const [etcd, serving] = await Promise.all([startEtcd(), authority.server(address, API_SERVICE_ADDRESS)]);
  const signingKey = scratchFile("service-accounts.key", privateKey());
  const users = `${adminToken},admin,1,system:masters\n${controllerToken},system:kube-controller-manager,2,system:masters\n`;
  const flags = [
    `--etcd-servers=${etcd.url}`,
    `--bind-address=${address}`,
    `--advertise-address=${address}`,
    `--secure-port=${port}`,
    `--tls-cert-file=${scratchFile("tls.crt", serving.cert)}`,
    `--tls-private-key-file=${scratchFile("tls.key", serving.key)}`,
    `--client-ca-file=${authority.caFile}`,
    `--token-auth-file=${scratchFile("tokens.csv", users)}`,
    `--service-account-key-file=${signingKey}`,
    `--service-account-signing-key-file=${signingKey}`,
    `--service-account-issuer=${url}`,
    "--service-cluster-ip-range=10.0.0.0/24",
    "--authorization-mode=RBAC",
    ...(options.addressForNodes
      ? ["--kubelet-preferred-address-types=InternalIP"]
      : ["--endpoint-reconciler-type=none", "--disable-admission-plugins=ServiceAccount"]),
    "--enable-priority-and-fairness=false",
    "--profiling=false",
    ...tokens.flags,
    ...audit.flags,
    ...(options.apiServerFlags ?? []),
  ];

  let apiServer: Child | undefined;
  let controllers: Child | undefined;

  async function startApiServer() {
    apiServer = start(await programPath("apiServer"), flags, { env: GO_ENV });
    await apiServer.until(async () => (await admin.request("GET", "/readyz")).status === 200);
  }

  async function stop() {
    await Promise.all([controllers?.stop(), apiServer?.stop(), etcd.stop(), tokens.stop()]);
  }

  try {
    await startApiServer();
    await admin.createNamespaces("default", ...(options.namespaces ?? []));
    await admin.installCrds(...(options.crds ?? []));
    if (options.controllers) {
      controllers = await startControllers(componentKubeconfig, options.controllers);
    }
  } catch (error) {
    await stop();
    throw error;
  }

  const home = scratchFolder("home");
  const client = (name: "kubectl" | "helm") => {
    return async (args: readonly string[], { env, ...rest }: ChildOptions = {}) =>
      start(await programPath(name), args, { ...rest, env: { HOME: home, KUBECONFIG: kubeconfig.file, ...env } })
        .exited;
  };

  return {
    ...admin,
    url,
    /** In PEM. */
    ca,
    /** The administrator's. */
    kubeconfig: { ...kubeconfig, token: adminToken },
    /** The file that Kubernetes' own components log in with. `calls` leaves theirs out. */
    componentKubeconfig,
    /** A user with no rights but those that RBAC gives to this name or these groups. */
    kubeconfigFor(user: string, groups: readonly string[] = []) {
      const token = tokens.issue({ user, groups });
      return { ...writeKubeconfig(url, ca, { token }), token };
    },
    /** The same, by a client certificate. */
    async certificateKubeconfigFor(user: string, groups: readonly string[] = []) {
      const { cert, key } = await authority.client(user, groups);
      return writeKubeconfig(url, ca, { "client-certificate-data": btoa(cert), "client-key-data": btoa(key) });
    },
    /** The API server goes on trusting a token for up to ten seconds after it last asked about it. */
    revoke: tokens.revoke,
    /** As the administrator, unless `env` has another `KUBECONFIG`. Gives the exit code and the output. */
    kubectl: client("kubectl"),
    helm: client("helm"),
    calls: (like?: Parameters<typeof audit.calls>[0]) => audit.calls(like),
    forgetCalls: () => audit.forgetCalls(),
    /** Kills the API server and starts it again, on the same port and data. */
    async restartApiServer(whileDown?: () => Promise<unknown>) {
      await apiServer?.stop();
      await whileDown?.();
      await startApiServer();
    },
    stop,
  };
}

async function startEtcd() {
  const [url, peer] = [`http://127.0.0.1:${await freePort()}`, `http://127.0.0.1:${await freePort()}`];
  const etcd = start(await programPath("etcd"), [
    `--data-dir=${scratchFolder("etcd")}`,
    `--listen-client-urls=${url}`,
    `--advertise-client-urls=${url}`,
    `--listen-peer-urls=${peer}`,
    `--initial-advertise-peer-urls=${peer}`,
    `--initial-cluster=default=${peer}`,
    // A lone member still waits for an election before it serves.
    "--heartbeat-interval=50",
    "--election-timeout=250",
    "--unsafe-no-fsync",
  ]);
  await etcd.until(async () => (await fetch(`${url}/health`)).ok);
  return { url, stop: () => etcd.stop() };
}

async function startControllers(kubeconfig: string, names: readonly string[]): Promise<Child> {
  const flags = [`--kubeconfig=${kubeconfig}`, `--controllers=${names.join(",")}`, "--leader-elect=false"];
  // It would otherwise create its plugin folder under /usr.
  flags.push("--secure-port=0", `--flex-volume-plugin-dir=${scratchFolder("volume-plugins")}`);
  const manager = start(await programPath("controllerManager"), flags, { env: GO_ENV });
  await manager.printed(/Started controller|Caches are synced/);
  return manager;
}
