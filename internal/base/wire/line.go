package wire

import (
	"context"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"time"
)

// ErrSilent means that nothing was heard from the other end of a session for too long.
var ErrSilent = errors.New("the link went silent")

const (
	lengthSize = 4
	frameSize  = 256 << 10
)

// line makes a stream into a connection that ends when the other side falls silent. The stream
// carries frames, each a length and that many bytes, and both sides send an empty one at every beat.
// A ping would not do: on a slow uplink it queues behind megabytes of data, and so does its answer.
type line struct {
	stream  io.ReadWriter
	writing sync.Mutex
	// missed counts beats since the last byte came. Unlike a deadline, a count is not used up while
	// this process is suspended.
	missed atomic.Int32
	// conn has deadlines and a Close that interrupts reads, which standard input lacks.
	conn net.Conn
	life context.Context
	end  context.CancelCauseFunc
}

func newLine(stream io.ReadWriter, beat time.Duration, mayMiss int32) *line {
	near, far := net.Pipe()
	l := &line{stream: stream, conn: near}
	l.life, l.end = context.WithCancelCause(context.Background())
	context.AfterFunc(l.life, func() { far.Close() })
	go func() { l.end(l.receive(far)) }()
	go func() { l.end(l.send(far)) }()
	go l.every(beat, func() error { return l.write(make([]byte, lengthSize)) })
	go l.every(beat, func() error {
		missed := l.missed.Add(1)
		if missed > mayMiss {
			return ErrSilent
		}
		return nil
	})
	return l
}

func (l *line) every(beat time.Duration, do func() error) {
	ticker := time.NewTicker(beat)
	defer ticker.Stop()
	for {
		select {
		case <-l.life.Done():
			return
		case <-ticker.C:
			if err := do(); err != nil {
				l.end(err)
			}
		}
	}
}

// Read reads the stream, and takes any byte as a sign of life.
func (l *line) Read(p []byte) (int, error) {
	n, err := l.stream.Read(p)
	if n > 0 {
		l.missed.Store(0)
	}
	return n, err
}

func (l *line) receive(to io.Writer) error {
	buffer := make([]byte, frameSize)
	for {
		if _, err := io.ReadFull(l, buffer[:lengthSize]); err != nil {
			return err
		}
		length := int64(binary.BigEndian.Uint32(buffer))
		if _, err := io.CopyBuffer(to, io.LimitReader(l, length), buffer); err != nil {
			return err
		}
	}
}

func (l *line) send(from io.Reader) error {
	frame := make([]byte, lengthSize+frameSize)
	for {
		n, err := from.Read(frame[lengthSize:])
		if err != nil {
			return err
		}
		binary.BigEndian.PutUint32(frame, uint32(n))
		if err := l.write(frame[:lengthSize+n]); err != nil {
			return err
		}
	}
}

func (l *line) write(frame []byte) error {
	l.writing.Lock()
	defer l.writing.Unlock()
	_, err := l.stream.Write(frame)
	return err
}
