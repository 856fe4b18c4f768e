// `npm pack` writes types/ from the comments in src/.
export * from "./types/src/index.js";
