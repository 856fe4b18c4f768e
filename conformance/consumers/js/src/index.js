// The qortex interop protocol. Comments cite the requirements in contracts/PROTOCOL.md.
export * from "#contracts";
export { defaultSpool } from "./config.js";
export { consume } from "./consume.js";
export { addContracts, dump, loadDocument, parse } from "./documents/contracts.js";
export { LeavePending } from "./errors.js";
export { followSignals, readSignals } from "./following.js";
export { publish } from "./publish.js";
export { applies } from "./scope.js";
export { appendSignal } from "./signal-log.js";
export { sanitize } from "./text.js";

/** @typedef {import("./claim.js").Outcome} Outcome */
/** @typedef {import("./consume.js").Tally} Tally */
/** @typedef {import("./documents/contracts.js").ContractKey} ContractKey */
/** @typedef {import("./following.js").Batch} Batch */
/** @typedef {import("./following.js").Cursor} Cursor */
/** @typedef {import("./signal-log.js").Signal} Signal */
/** @typedef {import("./spool.js").Direction} Direction */
/** @template {Direction} [D=Direction] @typedef {import("./spool.js").Spool<D>} Spool */
/** @template {ContractKey} [C="seed"] @typedef {import("./consume.js").Delivery<C>} Delivery */
/** @template {ContractKey} [C=ContractKey] @typedef {import("./consume.js").ConsumeOptions<C>} ConsumeOptions */
