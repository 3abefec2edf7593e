import {
  DeleteItemCommand,
  DynamoDBClient,
  GetItemCommand,
  PutItemCommand,
  QueryCommand,
  type QueryCommandInput,
} from "@aws-sdk/client-dynamodb";
import { CLIENT_OPTIONS, isAwsError, variable, type Variables } from "./environment.ts";
import { stringAttribute, type Attributes } from "./run-attributes.ts";

/** The four DynamoDB calls that both the run store and the record store are built on. */
export interface Table {
  get(key: Attributes): Promise<Attributes | undefined>;
  /** Writes if the stored revision is `expected` (`undefined` for no item) or the new one. Returns whether it wrote. */
  put(attributes: Attributes, expected: string | undefined): Promise<boolean>;
  /** Returns whether the item is now gone. */
  delete(key: Attributes, expected: string): Promise<boolean>;
  /** With a `Limit`, the first page is that small and later ones grow, for callers who may stop early. */
  query(input: Omit<QueryCommandInput, "TableName">): AsyncGenerator<Attributes, undefined>;
}

export function dynamoTable(client: DynamoDBClient, TableName: string): Table {
  return {
    async get(Key) {
      return (await client.send(new GetItemCommand({ TableName, Key, ConsistentRead: true }))).Item;
    },

    put(Item, expected) {
      // The SDK repeats a write whose reply was lost, and the repeat must not lose to the write itself.
      const before = expected === undefined ? "attribute_not_exists(pk)" : "revision = :expected";
      const command = new PutItemCommand({
        TableName,
        Item,
        ConditionExpression: `${before} OR revision = :fresh`,
        ExpressionAttributeValues: {
          ":fresh": { S: stringAttribute(Item, "revision") },
          ...(expected !== undefined && { ":expected": { S: expected } }),
        },
      });
      return conditionHeld(client.send(command));
    },

    delete(Key, expected) {
      const command = new DeleteItemCommand({
        TableName,
        Key,
        ConditionExpression: "attribute_not_exists(pk) OR revision = :expected",
        ExpressionAttributeValues: { ":expected": { S: expected } },
      });
      return conditionHeld(client.send(command));
    },

    async *query(input): AsyncGenerator<Attributes, undefined> {
      let { Limit, ExclusiveStartKey } = input;
      do {
        const page = await client.send(new QueryCommand({ ...input, TableName, Limit, ExclusiveStartKey }));
        yield* page.Items ?? [];
        ExclusiveStartKey = page.LastEvaluatedKey;
        Limit &&= Math.min(Limit * 3, 1000);
      } while (ExclusiveStartKey);
    },
  };
}

async function conditionHeld(write: Promise<unknown>): Promise<boolean> {
  try {
    await write;
    return true;
  } catch (error) {
    if (isAwsError(error, "ConditionalCheckFailedException")) return false;
    throw error;
  }
}

export function deployedTable(env: Variables): Table {
  return dynamoTable(new DynamoDBClient(CLIENT_OPTIONS), variable(env, "PODLESS_TABLE"));
}
