import pLimit from "p-limit";

const CONCURRENCY = 10;

/** For many small calls. None starts after the signal, since the store's calls do not heed it themselves. */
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
