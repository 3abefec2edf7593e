import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { scratchFolder } from "../lab/folders.ts";
import { BUSYBOX } from "./cluster.ts";

/** Writes the chart "demo" with these templates, and gives its folder. */
export function writeChart(...templates: string[]): string {
  const folder = scratchFolder("chart");
  mkdirSync(join(folder, "templates"));
  writeFileSync(join(folder, "Chart.yaml"), "apiVersion: v2\nname: demo\nversion: 1.0.0\n");
  for (const [index, template] of templates.entries()) writeFileSync(join(folder, `templates/${index}.yaml`), template);
  return folder;
}

/** A test Pod. `container` and `spec` are more of their fields, in YAML's flow style. */
export const testPod = (container: string, spec = "") => `
apiVersion: v1
kind: Pod
metadata:
  name: {{ .Release.Name }}-check
  annotations: { helm.sh/hook: test }
spec: { restartPolicy: Never, containers: [{ name: check, image: "${BUSYBOX}", ${container} }], ${spec} }
`;
