// Package consumer consumes and publishes qortex seeds and emissions.
//
// Start with [DefaultSpool] and [Consume]. The types of the documents are in the package
// qortex.invalid/consumer/contracts. Comments cite the requirements in contracts/PROTOCOL.md.
package consumer
