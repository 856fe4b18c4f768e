// `npm pack` writes types/ from the comments in src/.
export type * from "qortex-contracts";
export * from "./types/index.js";
