// The qortex interop protocol. Comments cite the requirements in contracts/PROTOCOL.md.
export { consume } from "./consume.js";
export { loadDocument } from "./contracts.js";
export { InvalidDocument } from "./errors.js";
export { publish } from "./publish.js";
export { appendSignal, readSignals } from "./signal-log.js";
export { defaultSpool } from "./spool.js";
