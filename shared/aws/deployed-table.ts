import { DynamoDBClient } from "@aws-sdk/client-dynamodb";
import { CLIENT_OPTIONS } from "./client-options.ts";
import { dynamoTable, type Table } from "./dynamo-table.ts";
import { variable, type Variables } from "./environment.ts";

export function deployedTable(env: Variables): Table {
  return dynamoTable(new DynamoDBClient(CLIENT_OPTIONS), variable(env, "PODLESS_TABLE"));
}
