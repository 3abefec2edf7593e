import * as z from "zod";

// Where Kubernetes' own objects hold text that people leave unquoted. These shapes check nothing: the API server does.

const text = z.string();
const textMap = z.record(text, text);
const metadata = z.object({ name: text, namespace: text, labels: textMap, annotations: textMap });
const named = z.object({ name: text });
const keyRef = named.extend({ key: text });
const valueFrom = z.object({ configMapKeyRef: keyRef, secretKeyRef: keyRef });
const containers = z.array(named.extend({ env: z.array(named.extend({ value: text, valueFrom })) }));
const podSpec = z.object({
  containers,
  initContainers: containers,
  tolerations: z.array(z.object({ key: text, value: text })),
});

export const JOB_SPEC_TEXT = z.object({ template: z.object({ metadata, spec: podSpec }) });

/** Any object: a Secret, a Pod, a workload or a CronJob. */
export const OBJECT_TEXT = z.object({
  metadata,
  stringData: textMap,
  spec: z.union([podSpec, JOB_SPEC_TEXT, z.object({ jobTemplate: z.object({ spec: JOB_SPEC_TEXT }) })]),
});
