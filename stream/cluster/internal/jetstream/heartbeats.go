package jetstream

import "github.com/nats-io/nats.go"

const heartbeatSubject = "beat"

// SendHeartbeat sends a heartbeat to every worker, this one included. It may be lost.
func (c *Conn) SendHeartbeat(data []byte) {
	_ = c.nats.Publish(c.prefix+heartbeatSubject, data) // without a connection, the other workers should miss the heartbeat
}

// SubscribeHeartbeats calls handle with each heartbeat, on one goroutine.
func (c *Conn) SubscribeHeartbeats(handle func(data []byte)) error {
	_, err := c.nats.Subscribe(c.prefix+heartbeatSubject, func(m *nats.Msg) { handle(m.Data) })
	return err
}
