// Adapter connects this library to `qortex conformance run`.
package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"log"
	"os"
	"time"

	"qortex.invalid/consumer"
	"qortex.invalid/consumer/contracts"
)

type request struct {
	Op, Contract, Path, Log, Label, Subscriber string
	Cursor                                     consumer.Cursor
	Event                                      consumer.Event
	Spool                                      consumer.Spool
	Document                                   any
	Lease, Delay                               float64
}

type reply = map[string]any

var profiles = []string{"recommended", "subscriber", "config"}

func answer(r request) (any, error) {
	switch r.Op {
	case "hello":
		return reply{"name": "qortex-consumer (Go)", "levels": []int{1, 2, 3, 4, 5}, "profiles": profiles}, nil
	case "locate":
		seeds, err := consumer.DefaultSpool(consumer.Seeds, "")
		emissions, other := consumer.DefaultSpool(consumer.Emissions, "")
		return reply{"seeds": seeds, "emissions": emissions}, cmp.Or(err, other)
	case "validate":
		document, err := consumer.Load(r.Contract, r.Path)
		if err == nil && r.Contract == "seed" {
			err = document.As(new(contracts.Seed)) // Whatever is valid must fit the generated type.
		}
		return reply{"value": document}, err
	case "read":
		return consumer.ReadSignals(r.Log, r.Cursor)
	case "append":
		return reply{"appended": true}, consumer.AppendSignal(r.Log, r.Contract, r.Event)
	case "publish":
		path, err := r.Spool.Publish(r.Contract, r.Label, r.Document)
		return reply{"path": path}, err
	}
	handled := []reply{}
	handle := func(_ context.Context, d consumer.Delivery[consumer.Document]) error {
		handled = append(handled, reply{"name": d.Name, "value": d.Document})
		time.Sleep(seconds(r.Delay))
		if cause, refused := d.Document["refuse"].(string); refused {
			return errors.New(cause)
		}
		return nil
	}
	options := consumer.Options{Lease: seconds(r.Lease), Subscriber: r.Subscriber}
	_, err := consumer.Consume(context.Background(), r.Spool, handle, options)
	return reply{"handled": handled}, err
}

func seconds(count float64) time.Duration { return time.Duration(count * float64(time.Second)) }

func main() {
	if added := os.Getenv("QORTEX_CONTRACTS"); added != "" {
		if err := consumer.AddContracts(os.DirFS(added + "/go")); err != nil {
			log.Fatal(err)
		}
	}
	requests, replies := json.NewDecoder(os.Stdin), json.NewEncoder(os.Stdout)
	for {
		var next request
		if err := requests.Decode(&next); errors.Is(err, io.EOF) {
			return
		} else if err != nil {
			log.Fatal(err)
		}
		result, err := answer(next)
		if problem := new(consumer.Problem); errors.As(err, &problem) {
			result = reply{"problems": []any{problem}}
		} else if err != nil {
			result = reply{"error": err.Error()}
		}
		if err := replies.Encode(result); err != nil {
			log.Fatal(err)
		}
	}
}
