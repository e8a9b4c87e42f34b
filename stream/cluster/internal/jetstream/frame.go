package jetstream

import (
	"encoding/binary"
	"errors"
)

// The layout of a frame, which is stored: format, sender ID, number and last flag.
const (
	idBytes          = 16
	frameFormat      = 1
	frameHeaderBytes = 1 + idBytes + 8 + 1
)

var errInvalidFrame = errors.New("a message was not written by this version of dosh")

// frame is one message: a numbered chunk of a payload that may be too large for one.
type frame struct {
	// senderID is the ID of the sender, which numbers its frames from 0.
	senderID string
	number   uint64
	// last marks the frame that completes an entry, a request or a response.
	last bool
	data []byte
}

func (f frame) encode() []byte {
	out := append(append(make([]byte, 0, frameHeaderBytes+len(f.data)), frameFormat), f.senderID...)
	out = append(binary.LittleEndian.AppendUint64(out, f.number), 0)
	if f.last {
		out[frameHeaderBytes-1] = 1
	}
	return append(out, f.data...)
}

func decodeFrame(message []byte) (frame, error) {
	if len(message) < frameHeaderBytes || message[0] != frameFormat || message[frameHeaderBytes-1] > 1 {
		return frame{}, errInvalidFrame
	}
	return frame{
		senderID: string(message[1 : 1+idBytes]), number: binary.LittleEndian.Uint64(message[1+idBytes:]),
		last: message[frameHeaderBytes-1] == 1, data: message[frameHeaderBytes:],
	}, nil
}

// splitIntoFrames returns the frames that carry data, numbered from firstNumber. There is at least one.
func splitIntoFrames(senderID string, firstNumber uint64, data []byte, chunkBytes int) (messages [][]byte) {
	for f := (frame{senderID: senderID, number: firstNumber}); !f.last; f.number++ {
		n := min(len(data), chunkBytes)
		f.data, data, f.last = data[:n], data[n:], n == len(data)
		messages = append(messages, f.encode())
	}
	return messages
}

// Reassembler joins the frames of one sender into payloads. It is stored in cluster snapshots.
type Reassembler struct {
	// Next is the number of the only frame that will be accepted.
	Next    uint64 `json:"Next"`
	Partial []byte `json:"Partial"`
}

// acceptFrame reports whether f is the next frame and, if it is the last of a payload, returns that payload.
func (s *Reassembler) acceptFrame(f frame) (payload []byte, accepted bool) {
	if f.number != s.Next {
		return nil, false
	}
	s.Next++
	if payload = f.data; s.Partial != nil || !f.last {
		payload = append(s.Partial, f.data...)
	}
	if s.Partial = nil; !f.last {
		s.Partial, payload = payload, nil
	}
	return payload, true
}
