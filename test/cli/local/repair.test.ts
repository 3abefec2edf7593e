import { createRequire } from "node:module";
import { expect, it, vi } from "vitest";
import { openDatabase, TABLE_NAME } from "../../../cli/local/database.ts";
import { deleteExpired, repairIndexes } from "../../../cli/local/repair.ts";
import { dynamoStore } from "../../../shared/lambda/dynamo-store.ts";
import { dynamoTable } from "../../../shared/lambda/dynamo-table.ts";
import { all, itemFor } from "../../shared/lambda/store-contract.ts";

const internals = createRequire(import.meta.url)("dynalite/db");
const ended = { status: { phase: "Failed" } } as const;

it("mends indexes that a kill left ahead of their items", async () => {
  const database = await openDatabase();
  const store = dynamoStore(dynamoTable(database.client, TABLE_NAME));
  const [moved, finished, unborn] = [itemFor({}, { wakeAt: 2000 }), itemFor({}, { wakeAt: 3000 }), itemFor()];
  for (const item of [moved, finished]) await store.write(item, undefined);

  // As a kill does: the index entries are written, and the item is not.
  const { updateIndexes } = internals;
  const interrupted = vi.spyOn(internals, "updateIndexes").mockImplementation((...args: any[]) => {
    const done = args.pop();
    updateIndexes(...args, () => done(internals.validationError("killed")));
  });
  await expect(store.write({ ...moved, revision: "lost", wakeAt: 9000 }, moved.revision)).rejects.toThrow("killed");
  await expect(
    store.write(
      { ...finished, revision: "lost", wakeAt: undefined, run: { ...finished.run, ...ended } },
      finished.revision,
    ),
  ).rejects.toThrow("killed");
  await expect(store.write(unborn, undefined)).rejects.toThrow("killed");
  interrupted.mockRestore();
  expect((await store.list({ limit: 9 })).items).toHaveLength(3);

  expect(await repairIndexes(database.client)).toEqual(expect.arrayContaining([moved, finished]));
  expect((await all(store.unsettled("Toy", "prod"))).map(({ itemRevision }) => itemRevision)).toEqual([
    moved.revision,
    finished.revision,
  ]);
  for (const query of [{}, { cluster: "prod", namespace: "shop", kind: "Toy", name: "a" }]) {
    expect((await store.list({ limit: 9, ...query })).items.map(({ status }) => status.phase)).toEqual([
      "Running",
      "Running",
    ]);
  }
  expect(await store.read(unborn.run.id)).toBeUndefined();
  await database.close();
});

it("deletes only the runs that have expired", async () => {
  const database = await openDatabase();
  const store = dynamoStore(dynamoTable(database.client, TABLE_NAME));
  const items = [
    itemFor({}, { expireAt: 5000 }, ended),
    itemFor({}, { expireAt: 9000 }, ended),
    itemFor({}, { expireAt: 5000, wakeAt: 1 }, ended),
  ];
  for (const item of items) await store.write(item, undefined);
  await deleteExpired(database.client, 7000);
  expect(await Promise.all(items.map(({ run }) => store.read(run.id)))).toEqual([undefined, items[1], items[2]]);
  await database.close();
});
