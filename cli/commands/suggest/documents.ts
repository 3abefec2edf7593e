// The files that `suggest` prints. They are written as text, since their comments are half of what they are for.

import { kubernetesTimestamp, MINUTE, type Instant } from "../../../shared/base/time.ts";
import type { PrometheusServer } from "../../../shared/egress/prometheus.ts";
import type { FileSecret } from "../../../shared/engine/reconciler.ts";
import { workloadText } from "../../../shared/kubernetes/workloads.ts";
import { CANARY_HASH, STABLE_HASH, valueText, type Check, type GateRequest } from "./gate.ts";
import { INCONCLUSIVE_LIMIT, MEASUREMENTS } from "./signals.ts";
import { ANY_HASH, type Workload } from "./sources.ts";

const COMMENT_WIDTH = 100;
const CREDENTIALS = "prometheus-credentials";
/** Any other header may be a credential, and so goes into a Secret. */
const TENANT_HEADERS = ["x-scope-orgid", "thanos-tenant"];

/** A name such as `no` or `123` must stay text. */
const quote = (text: string | number): string => JSON.stringify(String(text));

/** The Secret that the template reads its headers from, if it needs one. */
export function secretsOf({ headers = {} }: PrometheusServer): FileSecret[] {
  const secret = Object.entries(headers).filter(([name]) => !TENANT_HEADERS.includes(name));
  return secret.length > 0 ? [{ name: CREDENTIALS, data: Object.fromEntries(secret) }] : [];
}

export interface TemplateContent extends Pick<GateRequest, "workload" | "canary"> {
  readonly server: PrometheusServer;
  readonly checks: readonly Check[];
  readonly from: Instant;
  readonly to: Instant;
}

export function templateText({ workload, canary, server, checks, from, to }: TemplateContent): string {
  const minutes = Math.max(...checks.map(({ window }) => window)) / MINUTE + MEASUREMENTS - 1;
  const about = `A gate for ${workloadText(workload)}, which podless suggest wrote from its history between ${kubernetesTimestamp(from)} and ${kubernetesTimestamp(to)}. It takes ${minutes} minutes. Each metric first waits for its window to hold nothing from before the start.`;
  const args = [
    `- { name: prometheus, value: ${quote(server.address)} }`,
    ...Object.entries(server.headers ?? {}).map(([name, value]) =>
      TENANT_HEADERS.includes(name)
        ? `- { name: ${name}, value: ${quote(value)} }`
        : `- { name: ${quote(name)}, valueFrom: { secretKeyRef: { name: ${CREDENTIALS}, key: ${quote(name)} } } }`,
    ),
    ...(canary ? hashArguments() : []),
    ...checks.flatMap(thresholdArgument),
  ];
  return `${comment(about)}
apiVersion: argoproj.io/v1alpha1
kind: AnalysisTemplate
metadata:
  name: ${quote(workload.name)}
  namespace: ${quote(workload.namespace)}
spec:
  args:
${indented(args.join("\n"), 4)}
  metrics:
${indented(checks.map((check) => metricText(check, server)).join("\n\n"), 4)}`;
}

function hashArguments(): string[] {
  return [
    "# These defaults match every pod, so the comparisons cannot fail until the Rollout's step gives:",
    "#   args:",
    `#     - { name: ${CANARY_HASH}, valueFrom: { podTemplateHashValue: Latest } }`,
    `#     - { name: ${STABLE_HASH}, valueFrom: { podTemplateHashValue: Stable } }`,
    ...[CANARY_HASH, STABLE_HASH].map((name) => `- { name: ${name}, value: ${quote(ANY_HASH)} }`),
  ];
}

function thresholdArgument(check: Check): string[] {
  const { name, peak, standIn, threshold } = check;
  const subject = standIn ? "the difference between two halves of the pods" : "this";
  const basis =
    peak === undefined
      ? "This is a default, and was not backtested: the history has too few pods to compare."
      : `At the worst hour of an ordinary day, ${subject} reaches ${valueText(check, peak)}.`;
  return [comment(basis), `- { name: max-${name}, value: ${quote(threshold)} }`];
}

function metricText(check: Check, { headers = {}, authentication }: PrometheusServer): string {
  const { name, meaning, noData, window, failureLimit, query } = check;
  const limit = `{{args.max-${name}}}`;
  const provider = [
    'address: "{{args.prometheus}}"',
    ...(authentication?.sigv4?.region ? [`authentication: { sigv4: { region: ${authentication.sigv4.region} } }`] : []),
    ...Object.keys(headers).flatMap((key, index) => [
      ...(index === 0 ? ["headers:"] : []),
      `  - { key: ${quote(key)}, value: "{{args.${key}}}" }`,
    ]),
    "query: |",
    indented(query, 2),
  ];
  return `${comment(meaning)}
${comment(`With ${noData} in ${window / MINUTE} minutes there is no data, which is Inconclusive: neither condition holds.`)}
- name: ${name}
  initialDelay: ${window / MINUTE}m
  interval: 1m
  count: ${MEASUREMENTS}
  failureLimit: ${failureLimit}
  inconclusiveLimit: ${INCONCLUSIVE_LIMIT}
  successCondition: len(result) > 0 && result[0] <= ${limit}
  failureCondition: len(result) > 0 && result[0] > ${limit}
  provider:
    prometheus:
${indented(provider.join("\n"), 6)}`;
}

/** It names the template that `templateText` writes. */
export function verificationText(workload: Workload): string {
  return `# podless verify ${verificationFile(workload)} --arg image=IMAGE
apiVersion: podless.dev/v1alpha1
kind: Verification
metadata:
  name: ${quote(workload.name)}
  namespace: ${quote(workload.namespace)}
spec:
  args:
    # A whole reference, a tag or a digest, so that the verdict is about this release.
    - name: image
  steps:
    - name: rolled-out
      health: { workload: ${workloadText(workload)}, image: "{{args.image}}" }
      timeout: 10m
    - name: gate
      analysis: { templates: [{ templateName: ${quote(workload.name)} }] }
  # This is a dry run until verify is given --rollback, or the cluster has rollback.dryRun: false.
  onFailure:
    rollback: { workload: ${workloadText(workload)} }`;
}

function verificationFile({ name }: Workload): string {
  return `verify-${name}.yaml`;
}

export function workflowText(workload: Workload, cluster: string | undefined): string {
  const inputs = `inputs:
      image: { description: The image that was deployed, type: string, required: true }`;
  return `# Call this from the job that deploys ${workloadText(workload)}, and let that job grant id-token: write.
# It runs ${verificationFile(workload)}, which podless suggest --print verification writes, on a deployed stack.
# Set the variables PODLESS_URL, PODLESS_ROLE_ARN and AWS_REGION in the repository.
# Replace OWNER with the GitHub account that holds your copy of podless.
name: Verify ${workload.name}
on:
  workflow_call:
    ${inputs}
  workflow_dispatch:
    ${inputs}
permissions:
  id-token: write
  contents: read
jobs:
  verify:
    runs-on: ubuntu-latest
    timeout-minutes: 50
    steps:
      - uses: actions/checkout@v4
      - uses: aws-actions/configure-aws-credentials@v4
        with:
          role-to-assume: \${{ vars.PODLESS_ROLE_ARN }}
          aws-region: \${{ vars.AWS_REGION }}
      - uses: OWNER/podless@main
        with:
          command: verify ${verificationFile(workload)}${cluster ? ` --cluster ${cluster}` : ""} --timeout 45m
          args: image=\${{ inputs.image }}
        env:
          PODLESS_URL: \${{ vars.PODLESS_URL }}`;
}

function comment(text: string): string {
  const lines = text.match(new RegExp(`\\S.{0,${COMMENT_WIDTH}}(?= |$)|\\S+`, "g")) ?? [];
  return lines.map((line) => `# ${line}`).join("\n");
}

function indented(text: string, spaces: number): string {
  return text.replace(/^(?=.)/gm, " ".repeat(spaces));
}
