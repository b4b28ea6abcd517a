package wire

import (
	"context"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"net/http"
	"time"
)

// A session is HTTP/2 over one byte stream, such as the standard input and output of ssh. Each
// request has its own flow control, so a large transfer does not hold up the others.

func sessionProtocols() *http.Protocols {
	var p http.Protocols
	p.SetUnencryptedHTTP2(true)
	return &p
}

func sessionLimits() *http.HTTP2Config {
	return &http.HTTP2Config{
		// A running job holds a stream, and a site runs all that it is given.
		MaxConcurrentStreams: 1 << 16,
		// A stream's window matches that of ssh. A few stalled ones must not use up the connection's.
		MaxReceiveBufferPerStream:     2 << 20,
		MaxReceiveBufferPerConnection: 64 << 20,
		// Streams take turns frame by frame, so a large frame would hold up the other streams.
		MaxReadFrameSize: 128 << 10,
	}
}

const (
	// clientMayMiss is how many heartbeats the calling end may miss before it ends the session.
	clientMayMiss = 8
	// serverMayMiss is larger, so that it is the caller who decides to start again.
	serverMayMiss = 3 * clientMayMiss
	// openingTimeout is how long the answering end waits to be told the time between heartbeats.
	openingTimeout = time.Minute
)

// Session is the calling end of a session.
type Session struct {
	line *line
	conn *http.ClientConn
}

// DialSession opens a session, which ends if nothing is heard for as long as silence.
func DialSession(ctx context.Context, stream io.ReadWriter, silence time.Duration) (*Session, error) {
	beat := silence / clientMayMiss
	if err := binary.Write(stream, binary.BigEndian, int64(beat)); err != nil {
		return nil, err
	}
	l := newLine(stream, beat, clientMayMiss)
	transport := &http.Transport{
		Protocols: sessionProtocols(), HTTP2: sessionLimits(), DisableCompression: true,
		DialContext: func(context.Context, string, string) (net.Conn, error) { return l.conn, nil },
	}
	conn, err := transport.NewClientConn(ctx, "http", "session:80")
	if err != nil {
		l.end(err)
		return nil, err
	}
	return &Session{line: l, conn: conn}, nil
}

// RoundTrip implements http.RoundTripper.
func (s *Session) RoundTrip(req *http.Request) (*http.Response, error) {
	resp, err := s.conn.RoundTrip(req)
	if err != nil && errors.Is(context.Cause(s.line.life), ErrSilent) {
		return nil, ErrSilent
	}
	return resp, err
}

// Ended reports whether the session is over.
func (s *Session) Ended() bool { return s.line.life.Err() != nil }

// Quiet reports whether the other end has been silent for long enough to be in doubt.
func (s *Session) Quiet() bool { return s.line.missed.Load() >= clientMayMiss/2 }

// Close ends the session, and leaves the stream to its owner.
func (s *Session) Close() {
	s.line.end(net.ErrClosed)
	s.conn.Close()
}

// ServeSession is Serve for the answering end of a session. It also ends when the stream does, or
// falls silent.
func ServeSession(ctx context.Context, stream io.ReadWriter, handler http.Handler) error {
	beat := awaitBeat(ctx, stream)
	if beat <= 0 {
		return nil
	}
	l := newLine(stream, beat, serverMayMiss)
	defer l.end(nil)
	detach := context.AfterFunc(ctx, func() { l.end(nil) })
	defer detach()
	listener := &oneConn{conn: l.conn, ended: l.life.Done()}
	err := ServeWith(l.life, &http.Server{Protocols: sessionProtocols(), HTTP2: sessionLimits()}, listener, handler)
	if l.life.Err() == nil {
		return err
	}
	return nil
}

// awaitBeat reads the time between heartbeats, which a caller sends first. It returns 0 if none comes.
func awaitBeat(ctx context.Context, stream io.Reader) time.Duration {
	received := make(chan time.Duration, 1)
	go func() {
		var beat int64
		_ = binary.Read(stream, binary.BigEndian, &beat)
		received <- time.Duration(beat)
	}()
	select {
	case beat := <-received:
		return beat
	case <-ctx.Done():
	case <-time.After(openingTimeout):
	}
	return 0
}

// oneConn is a listener that yields a single connection.
type oneConn struct {
	conn     net.Conn
	accepted bool
	ended    <-chan struct{}
}

func (l *oneConn) Accept() (net.Conn, error) {
	if !l.accepted {
		l.accepted = true
		return l.conn, nil
	}
	<-l.ended
	return nil, net.ErrClosed
}

func (l *oneConn) Close() error   { return nil }
func (l *oneConn) Addr() net.Addr { return l.conn.LocalAddr() }
