import { DDSketch } from "@datadog/sketches-js";

/** A histogram as it is stored: the index of its lowest bin, and then the count in each bin from there up. */
export type Bins = readonly number[];

/** Part of the stored format, since it decides which values an index stands for. */
const RELATIVE_ACCURACY = 0.01;

/** Mergeable, and right to within 1% at every quantile. It takes only values above zero. */
export type Histogram = DDSketch;

/** The sum of any number of stored ones. */
export function histogramOf(...stored: readonly (Bins | undefined)[]): Histogram {
  const sketch = new DDSketch({ relativeAccuracy: RELATIVE_ACCURACY });
  for (const [lowest = 0, ...counts] of stored.filter((bins) => bins !== undefined)) {
    for (const [index, count] of counts.entries()) {
      if (count > 0) sketch.accept(sketch.mapping.value(lowest + index), count);
    }
  }
  return sketch;
}

/** The library's own format takes eight bytes for every bin, and DynamoDB charges by size. */
export function binsOf({ count, store }: Histogram): Bins | undefined {
  const { bins, minKey, maxKey, offset } = store;
  return count === 0 ? undefined : [minKey, ...bins.slice(minKey - offset, maxKey - offset + 1)];
}

/** The share of the values that are above `threshold`. Those in its own bin, within 2% of it, do not count. */
export function shareAbove({ count, store, mapping }: Histogram, threshold: number): number {
  const above = store.bins.slice(Math.max(mapping.key(threshold) + 1 - store.offset, 0));
  return above.reduce((sum, inBin) => sum + inBin, 0) / count;
}
