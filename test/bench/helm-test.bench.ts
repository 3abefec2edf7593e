import { CHART, finishHooks, helm } from "../functions/helm-test/lab.ts";
import { runCli } from "../lab/cli.ts";
import { startKubernetes } from "../lab/kubernetes.ts";
import { compare, type Figure } from "./figure.ts";

/** The whole command against the real `helm test`, on the test chart, with Pods and Jobs that finish at once. */
export async function measure(): Promise<Figure[]> {
  const kube = await startKubernetes();
  const kubelet = finishHooks(kube);
  try {
    for (const namespace of ["ours", "theirs"])
      await helm(kube, ["install", "demo", CHART, "-n", namespace, "--create-namespace"]);
    const theirs = () => helm(kube, ["test", "demo", "-n", "theirs"]);
    async function ours() {
      const { code, stdout, stderr } = await runCli([
        "test",
        "demo",
        "-n",
        "ours",
        "--kubeconfig",
        kube.kubeconfig.file,
      ]);
      if (code !== 0) throw new Error(stdout + stderr);
    }
    // From the second round on there are leftovers to delete, and Helm has its discovery cached.
    await compare(1, ours, theirs);
    const times = await compare(7, ours, theirs);
    const baseline = {
      name: `helm ${(await helm(kube, ["version", "--template", "{{.Version}}"])).trim()} test`,
      value: times.baseline,
    };
    return [{ name: "podless test, six hooks", value: times.ours, unit: "ms", baseline, target: 1.5 }];
  } finally {
    kubelet.stop();
    await kube.stop();
  }
}
