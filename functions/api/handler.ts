import { deployedBackplane } from "../../shared/aws/deployed-backplane.ts";
import { httpHandler } from "../../shared/aws/http-handler.ts";
import { lambdaLog } from "../../shared/aws/telemetry.ts";
import { apiDefinition } from "./definition.ts";
import { runEndpoints } from "./run-endpoints.ts";

const log = lambdaLog(apiDefinition.name);

export const handler = httpHandler(runEndpoints(deployedBackplane(process.env), log), log);
