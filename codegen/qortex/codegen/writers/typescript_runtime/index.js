export { dump, parse } from "./contract.js";
export { InvalidDocument } from "./errors.js";
