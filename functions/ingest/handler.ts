import { deployedPublisher } from "../../shared/aws/deployed-publisher.ts";
import { deployedConfig } from "../../shared/aws/environment.ts";
import { httpHandler } from "../../shared/aws/http-handler.ts";
import { lambdaLog } from "../../shared/aws/telemetry.ts";
import { CHANGE_SOURCE } from "../../shared/cluster/change-event.ts";
import { deployedHookKey } from "../../shared/cluster/hook-key.ts";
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
