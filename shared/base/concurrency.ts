import pLimit from "p-limit";

const CONCURRENCY = 10;

export function inBatches<Item>(items: readonly Item[], size: number): Item[][] {
  return Array.from({ length: Math.ceil(items.length / size) }, (_, index) =>
    items.slice(index * size, (index + 1) * size),
  );
}

/** Makes many small calls, a few at a time. None starts after `signal` aborts. */
export function mapConcurrently<Item, Result>(
  items: Iterable<Item>,
  signal: AbortSignal,
  work: (item: Item) => Promise<Result>,
): Promise<Result[]> {
  return pLimit(CONCURRENCY).map(items, (item) => {
    signal.throwIfAborted();
    return work(item);
  });
}

/** Like `Promise.all`, but waits for all of them even if one fails, because Lambda freezes whatever is left running. */
export async function allOf<Result>(work: readonly Promise<Result>[]): Promise<Result[]> {
  await Promise.allSettled(work);
  return Promise.all(work);
}
