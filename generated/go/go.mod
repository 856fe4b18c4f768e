// Code generated from contracts/ by `nox -s codegen`. DO NOT EDIT.

module qortex/contracts

go 1.24
