/** A type of record. `Value` must be plain JSON. */
export interface RecordType<Value> {
  /** This is part of the stored key, so it must never change. IAM permissions are granted by it. */
  readonly name: string;
  /** Never set: it only carries the type. */
  readonly value?: Value;
}

/** The records of one group are stored and listed together. A group usually starts with its cluster's name. */
export interface RecordKey {
  readonly group: string;
  readonly name: string;
}

export interface Stored<Value> extends RecordKey {
  readonly value: Value;
  readonly revision: string;
}

/** Small state that is not a run. Reads are consistent, and every write is conditional. */
export interface Records {
  get<Value>(type: RecordType<Value>, key: RecordKey): Promise<Stored<Value> | undefined>;
  /** In order of name, starting after `after` if that is given. */
  list<Value>(type: RecordType<Value>, group: string, after?: string): AsyncIterable<Stored<Value>>;
  /**
   * Writes if the stored revision is `expected`, where `undefined` means no record. Gives the new revision, or
   * `undefined` if it lost. `expireAt` lets the store forget the record some time later; it cannot time a lock.
   */
  put<Value>(
    type: RecordType<Value>,
    key: RecordKey,
    value: Value,
    condition: { readonly expected: string | undefined; readonly expireAt?: number },
  ): Promise<string | undefined>;
  /** Whether the record is now gone. */
  delete<Value>(type: RecordType<Value>, key: RecordKey, expected: string): Promise<boolean>;
}
