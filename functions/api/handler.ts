import { deployedRunClient } from "../../shared/lambda/run-client.ts";
import { queueUrls } from "../../shared/lambda/environment.ts";
import { httpHandler } from "../../shared/lambda/http-handler.ts";
import { lambdaLog } from "../../shared/lambda/telemetry.ts";
import { deployedHookKey } from "../../shared/lambda/hook-key.ts";
import { clusterEndpoints } from "./cluster-endpoints.ts";
import { apiDefinition } from "./definition.ts";
import { recommendationEndpoints } from "./recommendation-endpoints.ts";
import { reportEndpoints } from "./report-endpoints.ts";
import { runEndpoints } from "./run-endpoints.ts";
import { selfTestEndpoints } from "./self-test/endpoints.ts";

const log = lambdaLog(apiDefinition.name);
const runClient = deployedRunClient(process.env);
const kinds = Object.keys(queueUrls(process.env));

export const handler = httpHandler(
  [
    ...runEndpoints(runClient, log),
    ...recommendationEndpoints(runClient),
    ...reportEndpoints(runClient),
    ...clusterEndpoints(runClient, deployedHookKey(process.env), kinds, { deployed: true }),
    ...selfTestEndpoints(runClient, kinds, async () =>
      (await import("./self-test/account.ts")).checkAccount(process.env),
    ),
  ],
  log,
);
