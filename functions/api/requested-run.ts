import { digest } from "../../shared/digest.ts";
import type { RunClient } from "../../shared/engine/platform.ts";
import { InvalidInput, refuse } from "../../shared/errors.ts";
import type { Kind } from "../../shared/kinds/kind.ts";
import { manifestSchema, TIMEOUT_ANNOTATION, timeoutSchema } from "../../shared/kinds/manifest.ts";
import { checkPlacement, type Placement } from "../../shared/kinds/placement.ts";
import { NONE, runId } from "../../shared/kinds/run-id.ts";
import type { NewRun } from "../../shared/kinds/run.ts";
import { parse } from "../../shared/parse.ts";
import { millisecondsOf } from "../../shared/units/duration.ts";

interface StartRequest {
  readonly kind: Kind;
  readonly placement: Placement;
  readonly manifest: unknown;
  readonly caller: string;
  readonly idempotencyKey?: string;
}

/** The run that a request asks for. The path decides where it goes, since that is what the caller has a right to. */
export function requestedRun({ config, now, newRevision }: RunClient, request: StartRequest): NewRun {
  const { kind, placement } = request;
  if (!kind.accept) throw new InvalidInput(`${kind.name} runs start by themselves, and cannot be requested`);
  checkPlacement(config, kind, placement);

  const { metadata, spec, ...type } = parse(manifestSchema, request.manifest);
  mustBe(["kind"], type.kind, kind.name);
  mustBe(["apiVersion"], type.apiVersion, kind.apiVersion);
  if (metadata.namespace && placement.namespace !== NONE)
    mustBe(["metadata", "namespace"], metadata.namespace, placement.namespace);

  const name = metadata.name ?? metadata.generateName?.replace(/[.-]+$/, "") ?? NONE;
  const occasion = digest(["request", request.idempotencyKey ?? newRevision()], 16);
  const timeout = parse(timeoutSchema, metadata.annotations?.[TIMEOUT_ANNOTATION], [
    "metadata",
    "annotations",
    TIMEOUT_ANNOTATION,
  ]);
  return {
    id: runId({ ...placement, kind: kind.name, name, occasion }),
    ...kind.accept(spec, { config, cluster: placement.cluster, namespace: metadata.namespace }),
    startedBy: request.caller,
    labels: metadata.labels ?? undefined,
    annotations: metadata.annotations ?? undefined,
    deadline: timeout === undefined ? undefined : now() + millisecondsOf(timeout),
  };
}

function mustBe(path: readonly string[], given: string, expected: string): void {
  if (given !== expected) refuse(path, `is ${JSON.stringify(given)}, but this request is for "${expected}"`);
}
