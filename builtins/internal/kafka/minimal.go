//go:build dosh_minimal

package kafka

import (
	"errors"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/value"
)

var kafkaSource, kafkaSink = rejectCall, rejectCall

func rejectCall(*interp.Call) (value.Value, error) {
	return value.Null(), errors.New("the Kafka connector is excluded by the build tag dosh_minimal")
}
