/** What a reconciler is built with: the little that differs between Lambda and a laptop. */
export interface Environment {
  /** On Lambda a spec is someone else's input, and the guards on URLs and signing apply. */
  readonly deployed: boolean;
  /** The process's environment, for the variables that upstream tools also read. */
  readonly env: Readonly<Record<string, string | undefined>>;
  /** Secrets that the user gave as files. They stay in memory and come before a cluster's. Empty when deployed. */
  readonly secrets: readonly FileSecret[];
}

export interface FileSecret {
  readonly namespace?: string;
  readonly name: string;
  /** Decoded. */
  readonly data: Readonly<Record<string, string>>;
}
