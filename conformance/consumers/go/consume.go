package consumer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"time"
)

// DefaultLease is how long a dead consumer's claim blocks an artifact.
const DefaultLease = 30 * time.Second

// ErrLeavePending is for a handler to return, alone or wrapped, when the fault is not the
// artifact's. The artifact stays pending. [Consume] returns the error, or with Watch pauses.
var ErrLeavePending = errors.New("left pending")

// Delivery is a valid artifact.
type Delivery[T any] struct {
	// Name is that of its file, without the folder.
	Name     string
	Contract string
	Document T
	// Data is the whole document, unknown fields included.
	Data Document
}

// Options are those of [Consume]. The zero value makes one pass.
type Options struct {
	// Subscriber is a name under which to get every artifact, taking none from other consumers.
	Subscriber string
	// Types are the emission types to take. Without any, a handler for a generated type takes that
	// type, and any other handler takes all.
	Types []string
	// Watch keeps waiting for new artifacts until the context ends.
	Watch bool
	// Lease is how long until another consumer may take over, should this one die. Zero means
	// [DefaultLease].
	Lease time.Duration
	// OnOutcome is called when an artifact has been moved.
	OnOutcome func(Outcome)
}

// Outcome is where an artifact ended.
type Outcome struct {
	Path   string
	Failed bool
	// Cause says why it failed.
	Cause string
}

// Tally is how a call to [Consume] went.
type Tally struct {
	Processed, Failed int
	// Waiting counts the files that were left because they were still being written.
	Waiting int
}

// Consume hands each pending artifact to handle, oldest first. The artifact is processed if handle
// returns nil, and fails if it returns an error or panics. T is a generated type, such as
// contracts.Seed, or [Document].
//
// When ctx ends, an artifact whose handler gives up stays pending, and Consume returns ctx's error.
func Consume[T any](ctx context.Context, spool Spool, handle func(context.Context, Delivery[T]) error, options Options) (Tally, error) {
	options.Lease = cmp.Or(options.Lease, DefaultLease)
	if options.Lease < time.Millisecond || options.Lease > 24*time.Hour {
		return Tally{}, errors.New("the lease must be between a millisecond and a day")
	}
	if len(options.Types) == 0 {
		options.Types = contractsOf(reflect.TypeFor[T]())
	}
	for _, name := range options.Types {
		if !spool.carries(name) {
			return Tally{}, fmt.Errorf("%s is no type of %s", name, spool.Direction)
		}
	}
	s := &sweeper{Options: options, spool: spool}
	s.handle = func(ctx context.Context, name, contract string, data Document) error {
		delivery := Delivery[T]{Name: name, Contract: contract, Data: data}
		if untyped, ok := any(&delivery.Document).(*Document); ok {
			*untyped = data
		} else if err := data.As(&delivery.Document); err != nil {
			return err
		}
		return handle(ctx, delivery)
	}
	err := s.run(ctx)
	return s.tally, err
}

// contractsOf finds the contract that a type was generated from, if any.
func contractsOf(documentType reflect.Type) (names []string) {
	for documentType.Kind() == reflect.Pointer {
		documentType = documentType.Elem()
	}
	for name, each := range byName {
		if each.Type == documentType.Name() {
			names = append(names, name)
		}
	}
	return names
}
