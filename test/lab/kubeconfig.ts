import { stringify } from "yaml";
import { scratchFile } from "./folders.ts";

/** Writes a kubeconfig whose one context is named "lab". `user` is its entry as kubectl spells it. */
export function writeKubeconfig(server: string, ca: string | undefined, user: object) {
  const text = stringify({
    apiVersion: "v1",
    kind: "Config",
    clusters: [{ name: "lab", cluster: { server, "certificate-authority-data": ca && btoa(ca) } }],
    users: [{ name: "lab", user }],
    contexts: [{ name: "lab", context: { cluster: "lab", user: "lab" } }],
    "current-context": "lab",
  });
  return { text, file: scratchFile("kubeconfig", text) };
}
