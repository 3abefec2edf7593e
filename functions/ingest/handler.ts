import { deployedPublisher } from "../../shared/lambda/publisher.ts";
import { deployedConfig } from "../../shared/lambda/environment.ts";
import { httpHandler } from "../../shared/lambda/http-handler.ts";
import { lambdaLog } from "../../shared/lambda/telemetry.ts";
import { CHANGE_SOURCE } from "../../shared/engine/events.ts";
import { deployedHookKey } from "../../shared/lambda/hook-key.ts";
import { ingestDefinition } from "./definition.ts";
import { ingestEndpoints } from "./endpoints.ts";

const log = lambdaLog(ingestDefinition.name);

export const handler = httpHandler(
  ingestEndpoints({
    config: deployedConfig(process.env),
    hookKey: deployedHookKey(process.env),
    publisher: deployedPublisher(process.env, CHANGE_SOURCE),
    log,
  }),
  log,
);
