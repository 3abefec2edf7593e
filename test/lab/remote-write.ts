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
    samplesOf(samples),
  ]);
}

/** Each is a field 2, in which field 1 is a double and field 2 a varint. A benchmark sends millions, so it is one buffer. */
function samplesOf(samples: Series["samples"]): Buffer {
  const buffer = Buffer.alloc(samples.length * 22);
  let end = 0;
  for (const [timeMs, value] of samples) {
    const time = varintBytes(Math.round(timeMs));
    buffer.set([(2 << 3) | 2, 10 + time.length, (1 << 3) | 1], end);
    end = buffer.writeDoubleLE(value, end + 3);
    buffer[end++] = 2 << 3;
    for (const byte of time) buffer[end++] = byte;
  }
  return buffer.subarray(0, end);
}

/** A length-delimited field. */
function field(number: number, content: Buffer): Buffer {
  return Buffer.concat([varint((number << 3) | 2), varint(content.length), content]);
}

function varint(value: number): Buffer {
  return Buffer.from(varintBytes(value));
}

function varintBytes(value: number): number[] {
  const bytes = [];
  let rest = value;
  for (; rest >= 128; rest = Math.floor(rest / 128)) bytes.push((rest % 128) + 128);
  return [...bytes, rest];
}
