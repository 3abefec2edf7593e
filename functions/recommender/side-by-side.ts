import pLimit from "p-limit";

const AT_ONCE = 10;

/** For many small calls. None starts after the signal, since the store's calls do not heed it themselves. */
export function sideBySide<Item, Result>(
  items: Iterable<Item>,
  signal: AbortSignal,
  work: (item: Item) => Promise<Result>,
): Promise<Result[]> {
  return pLimit(AT_ONCE).map(items, (item) => {
    signal.throwIfAborted();
    return work(item);
  });
}
