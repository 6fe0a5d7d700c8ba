// Order is a workflow: it charges for an order, sleeps while the order is
// packed, then has the customer notified. However often it is interrupted, the
// ledger is charged once and one notice is made.
package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"log/slog"
	"os"
	"time"

	"github.com/wasmrunner/wasm-runner/sdk"
	"github.com/wasmrunner/wasm-runner/sdk/kv"
)

// Order is the payload.
type Order struct {
	Customer string `json:"customer"`
	Cents    int64  `json:"cents"`
	// Packing is how long to sleep, such as "48h". It defaults to a second.
	Packing string `json:"packing"`
}

// Notice is the output, and the payload of the function named by NOTIFY.
type Notice struct {
	Customer string `json:"customer"`
	Receipt  string `json:"receipt"`
}

func init() { sdk.Handle(fulfil) }

func main() {}

func fulfil(ctx context.Context, order Order) (Notice, error) {
	packing, err := time.ParseDuration(cmp.Or(order.Packing, "1s"))
	if err != nil || order.Customer == "" || order.Cents <= 0 {
		return Notice{}, sdk.Permanent(errors.New(`the payload must look like {"customer":"ada","cents":1250,"packing":"48h"}`))
	}

	receipt, err := sdk.Step(ctx, "charge", func(ctx context.Context) (string, error) {
		return charge(ctx, order)
	})
	if err != nil {
		return Notice{}, err
	}

	// The first run ends here. The second starts from the top, skips the charge
	// and carries on.
	if err := sdk.Sleep(ctx, "packing", packing); err != nil {
		return Notice{}, err
	}

	notice := Notice{Customer: order.Customer, Receipt: receipt}
	payload, err := json.Marshal(notice)
	if err != nil {
		return Notice{}, err
	}
	return notice, sdk.Enqueue(ctx, sdk.NewJob{Function: os.Getenv("NOTIFY"), Payload: payload, Group: order.Customer})
}

// charge writes to a ledger in the store, which commits with the step. A call to
// a payment provider would go here, with the job's id as its idempotency key.
func charge(ctx context.Context, order Order) (receipt string, err error) {
	receipt = rand.Text()
	slog.Info("charging", "customer", order.Customer, "cents", order.Cents, "receipt", receipt)
	return receipt, errors.Join(
		kv.Add(ctx, "charged/"+order.Customer, order.Cents),
		kv.Set(ctx, "receipt/"+receipt, []byte(order.Customer)),
	)
}
