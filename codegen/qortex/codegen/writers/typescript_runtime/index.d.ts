/** A contract or a definition, whose documents have the type `T`. It is a Standard Schema. */
export interface Contract<T = unknown, Name extends string = string> {
  readonly name: Name;
  readonly "~standard": {
    readonly version: 1;
    readonly vendor: string;
    readonly validate: (value: unknown) => Verdict<T>;
    readonly types?: { readonly input: T; readonly output: T };
  };
}

export type Verdict<T> =
  | { readonly value: T; readonly issues?: undefined }
  | { readonly issues: readonly { message: string; path: (string | number)[] }[] };

export type DocumentOf<C> = C extends Contract<infer T> ? T : never;

/** A document cannot be read, or breaks its contract. */
export declare class InvalidDocument extends Error {
  constructor(code: string, pointer: string, detail: string, line?: number);
  /** The keyword that the document breaks, such as `required`, or else why it cannot be read. */
  code: string;
  /** The JSON Pointer of the fault. */
  pointer: string;
  detail: string;
  /** Counted from 1, if the fault was found in a text. */
  line: number | undefined;
}

/** The valid document in some JSON. Throws `InvalidDocument` for its first fault. */
export declare function parse<T>(contract: Contract<T>, data: string | Uint8Array | ArrayBuffer): T;

/** A valid document as JSON. Throws `InvalidDocument` for its first fault. */
export declare function dump<C extends Contract>(contract: C, document: DocumentOf<C>): string;
