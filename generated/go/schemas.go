// Code generated from contracts/ by `nox -s codegen`. DO NOT EDIT.

package contracts

import "embed"

// Schemas holds schemas/index.json and every bundled contract that it lists.
//
//go:embed schemas
var Schemas embed.FS
