export interface Series {
  name: string;
  labels?: Readonly<Record<string, string>>;
  samples: readonly (readonly [timeMs: number, value: number])[];
}

/** Prometheus's `WriteRequest`: protocol buffers inside snappy. The four messages are too few to need a library. */
export function remoteWriteBody(history: readonly Series[]): Buffer<ArrayBuffer> {
  const request = Buffer.concat(history.map((series) => field(1, timeSeries(series))));
  // Snappy need not compress: this is the length, and then one literal with a four-byte length of its own.
  const literal = Buffer.from([63 << 2, 0, 0, 0, 0]);
  literal.writeUInt32LE(request.length - 1, 1);
  return Buffer.concat([varint(request.length), literal, request]);
}

function timeSeries({ name, labels, samples }: Series): Buffer {
  const sorted = Object.entries({ __name__: name, ...labels }).sort(([a], [b]) => (a < b ? -1 : 1));
  return Buffer.concat([
    ...sorted.map(([key, value]) =>
      field(1, Buffer.concat([field(1, Buffer.from(key)), field(2, Buffer.from(value))])),
    ),
    ...samples.map(([timeMs, value]) => field(2, sample(timeMs, value))),
  ]);
}

/** Field 1 is a double, and field 2 a varint. */
function sample(timeMs: number, value: number): Buffer {
  const head = Buffer.from([(1 << 3) | 1, 0, 0, 0, 0, 0, 0, 0, 0, 2 << 3]);
  head.writeDoubleLE(value, 1);
  return Buffer.concat([head, varint(Math.round(timeMs))]);
}

/** A length-delimited field. */
function field(number: number, content: Buffer): Buffer {
  return Buffer.concat([varint((number << 3) | 2), varint(content.length), content]);
}

function varint(value: number): Buffer {
  const bytes = [];
  let rest = value;
  for (; rest >= 128; rest = Math.floor(rest / 128)) bytes.push((rest % 128) + 128);
  return Buffer.from([...bytes, rest]);
}
