// Package kafka declares kafkaSource and kafkaSink.
package kafka

import (
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/types"
	"github.com/dosh-db/dosh/runtime/value"
)

const (
	formatParams     = `[format="json"], [delimiter], `
	connectionParams = `[tls], [caFile], [certFile], [keyFile], [sasl], [credentials], [timeout=10]`
)

// Builtins returns kafkaSource and kafkaSink.
func Builtins() []interp.Builtin {
	return []interp.Builtin{
		{
			Name: "StreamGraph::kafkaSource", Fn: kafkaSource, Traits: interp.Effect,
			Params: "graph, name, brokers, topic, colNames, colTypes, " + formatParams +
				`[startFrom="earliest"], [skipDeleted=false], [retentionMinutes], ` + connectionParams,
			Doc:     "Reads a Kafka topic through the durable stream table name. Messages that do not parse go to name_errors.",
			Returns: types.ScalarResult(value.Resource),
		},
		{
			Name: "DStream::kafkaSink", Fn: kafkaSink, Traits: interp.LooksAhead | interp.TakesHandles,
			Params: "stream, brokers, topic, " + formatParams + "[keyColumn], " + connectionParams,
			Doc:    "Writes each row to a Kafka topic once, in transactions.", Returns: types.ScalarResult(value.Resource),
		},
	}
}
