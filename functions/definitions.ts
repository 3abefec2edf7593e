import type { Definition } from "../shared/definition.ts";
import { admissionDefinition } from "./admission/definition.ts";
import { analysisDefinition } from "./analysis/definition.ts";
import { apiDefinition } from "./api/definition.ts";
import { helmTestDefinition } from "./helm-test/definition.ts";
import { chaosDefinition } from "./chaos/definition.ts";
import { ingestDefinition } from "./ingest/definition.ts";
import { stageHealthDefinition } from "./stage-health/definition.ts";
import { recommenderDefinition } from "./recommender/definition.ts";
import { verificationDefinition } from "./verification/definition.ts";

/** Every function. The build, the stack, the printed RBAC and the embedded platform all go by this list. */
export const DEFINITIONS: readonly Definition[] = [
  analysisDefinition,
  chaosDefinition,
  helmTestDefinition,
  stageHealthDefinition,
  verificationDefinition,
  recommenderDefinition,
  admissionDefinition,
  apiDefinition,
  ingestDefinition,
];
