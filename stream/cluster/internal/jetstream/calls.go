package jetstream

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
)

const (
	callSubject = "call."
	// An endpoint that is waiting for its peer sends a keepalive at this interval, and times out after maxSilentTicks
	// without a message.
	keepaliveInterval = 250 * time.Millisecond
	maxSilentTicks    = 10
	// A sender pauses after this many frames until its peer acknowledges them.
	framesPerAck = 16
)

// ErrNoResponse is the error of a call whose peer has exited or is unreachable.
var ErrNoResponse = errors.New("the worker does not respond")

// The control messages of a call. All other messages are frames.
const (
	keepaliveMessage = 0xfe
	ackMessage       = 0xff
)

// endpoint is the caller's or the callee's end of one call.
type endpoint struct {
	conn   *Conn
	sub    *nats.Subscription
	inbox  chan *nats.Msg
	ticker *time.Ticker
	// peerSubject is where messages are sent. A caller uses the worker's call subject until it has received a message.
	peerSubject string
	isConnected bool
}

func (c *Conn) newEndpoint(peerSubject string, isConnected bool) (e *endpoint, err error) {
	e = &endpoint{conn: c, inbox: make(chan *nats.Msg, 4*framesPerAck), peerSubject: peerSubject, isConnected: isConnected}
	if e.sub, err = c.nats.ChanSubscribe(nats.NewInbox(), e.inbox); err == nil {
		e.ticker = time.NewTicker(keepaliveInterval)
	}
	return e, err
}

func (e *endpoint) close() {
	e.ticker.Stop()
	_ = e.sub.Unsubscribe() // it only fails once the connection is closed
}

// sendMessage sends a message. If that fails, the call times out.
func (e *endpoint) sendMessage(message ...byte) {
	_ = e.conn.nats.PublishRequest(e.peerSubject, e.sub.Subject, message)
}

// receiveMessage returns the next message that is not a keepalive, or nil once done is closed.
func (e *endpoint) receiveMessage(ctx context.Context, done <-chan struct{}) ([]byte, error) {
	// Ticks are counted, not timed, so that a pause of this process does not time out the peer.
	for silentTicks := 0; silentTicks < maxSilentTicks; {
		select {
		case m := <-e.inbox:
			if len(m.Data) == 0 { // the server's no-responders status
				return nil, ErrNoResponse
			}
			if e.peerSubject, e.isConnected, silentTicks = m.Reply, true, 0; m.Data[0] != keepaliveMessage {
				return m.Data, nil
			}
		case <-e.ticker.C:
			if silentTicks++; e.isConnected {
				e.sendMessage(keepaliveMessage)
			}
		case <-done:
			return nil, nil
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
	return nil, ErrNoResponse
}

func (e *endpoint) sendPayload(ctx context.Context, data []byte) error {
	messages := splitIntoFrames(e.conn.ID, 0, data, e.conn.chunkBytes)
	for i, message := range messages {
		if e.sendMessage(message...); i%framesPerAck == 0 && i < len(messages)-1 {
			if _, err := e.receiveMessage(ctx, nil); err != nil {
				return err
			}
		}
	}
	return nil
}

// receivePayload returns a request or response and its sender's ID. message is its first frame if that has already been
// received, and otherwise nil.
func (e *endpoint) receivePayload(ctx context.Context, message []byte) (data []byte, senderID string, err error) {
	for reassembler := (Reassembler{}); ; message = nil {
		if message == nil {
			if message, err = e.receiveMessage(ctx, nil); err != nil {
				return nil, "", err
			}
		}
		f, err := decodeFrame(message)
		if err != nil {
			return nil, "", err
		}
		switch payload, accepted := reassembler.acceptFrame(f); {
		case !accepted:
			return nil, "", fmt.Errorf("%w: a message was lost", ErrNoResponse)
		case f.last:
			return payload, f.senderID, nil
		case f.number%framesPerAck == 0:
			e.sendMessage(ackMessage)
		}
	}
}

// Call sends a request of any size to a worker, and waits for the response as long as that worker sends keepalives.
func (c *Conn) Call(ctx context.Context, workerID string, request []byte) ([]byte, error) {
	e, err := c.newEndpoint(c.prefix+callSubject+workerID, false)
	if err != nil {
		return nil, err
	}
	defer e.close()
	if err := e.sendPayload(ctx, request); err != nil {
		return nil, err
	}
	response, _, err := e.receivePayload(ctx, nil)
	return response, err
}

// Handler returns the response to a request. Its context is cancelled when the caller stops waiting.
type Handler func(ctx context.Context, callerID string, request []byte) []byte

// Serve handles each call on its own goroutine. stop cancels the handlers and waits for them.
func (c *Conn) Serve(handle Handler) (stop func(), err error) {
	ctx, cancel := context.WithCancel(context.Background())
	calls := make(chan *nats.Msg, 1024)
	sub, err := c.nats.ChanSubscribe(c.prefix+callSubject+c.ID, calls)
	var handlers sync.WaitGroup
	handlers.Go(func() {
		for {
			select {
			case m := <-calls:
				handlers.Go(func() { c.serveCall(ctx, m, handle) })
			case <-ctx.Done():
				return
			}
		}
	})
	return func() {
		_ = sub.Unsubscribe() // it only fails if the subscription has already ended
		cancel()
		handlers.Wait()
	}, err
}

func (c *Conn) serveCall(ctx context.Context, first *nats.Msg, handle Handler) {
	e, err := c.newEndpoint(first.Reply, true)
	if err != nil {
		return
	}
	defer e.close()
	request, callerID, err := e.receivePayload(ctx, first.Data)
	if err != nil {
		return
	}
	handlerCtx, cancel := context.WithCancel(ctx)
	handled := make(chan struct{})
	var response []byte
	go func() {
		defer close(handled)
		response = handle(handlerCtx, callerID, request)
	}()
	_, err = e.receiveMessage(ctx, handled)
	cancel()
	if <-handled; err == nil {
		_ = e.sendPayload(ctx, response) // the caller times out
	}
}

// Notify sends a request that fits in one frame, without waiting for a response. It may be lost.
func (c *Conn) Notify(workerID string, request []byte) {
	_ = c.nats.PublishRequest(c.prefix+callSubject+workerID, nats.NewInbox(), frame{senderID: c.ID, last: true, data: request}.encode())
}
