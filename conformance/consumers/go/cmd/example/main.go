// Example prints the rules of each pending seed: go run ./cmd/example ROOT
package main

import (
	"context"
	"fmt"
	"log"
	"os"

	"qortex/consumer"
	"qortex/contracts"
)

func show(_ context.Context, delivery consumer.Delivery) error {
	var seed contracts.Seed
	if err := delivery.Document.As(&seed); err != nil {
		return err
	}
	for _, rule := range seed.Rules {
		// Quoted, since rule text is not ours and this is a terminal.
		fmt.Printf("%v %q\n", rule.Provenance.Confidence, rule.Rule)
	}
	return nil
}

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: example ROOT")
	}
	spool, err := consumer.DefaultSpool(consumer.Seeds, os.Args[1])
	if err == nil {
		err = spool.Consume(context.Background(), consumer.DefaultLease, show)
	}
	if err != nil {
		log.Fatal(err)
	}
}
