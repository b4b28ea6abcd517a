package wire

import (
	"errors"
	"io/fs"
	"net/http"

	"github.com/tierwise/tierwise/internal/base/failure"
)

// Kind says what was wrong with a request.
type Kind string

// The kinds. A receiver treats one that it does not know as Failed.
const (
	Failed  Kind = "failed"
	Invalid Kind = "invalid"
	Denied  Kind = "denied"
	// Absent is for something other than a blob, such as a log.
	Absent    Kind = "absent"
	Missing   Kind = "missing"
	Corrupt   Kind = "corrupt"
	Overtaken Kind = "overtaken"
	// Blocked means that no connection could be made to a third site, and Broken that one was made
	// and did not carry the file. Neither says anything of the file itself.
	Blocked Kind = "blocked"
	Broken  Kind = "broken"
)

// Error is the body of every reply that is not a success.
type Error struct {
	Kind Kind `json:"kind"`
	// Failure is what the error means to a run.
	Failure failure.Kind `json:"failure,omitempty"`
	Message string       `json:"message"`
	// Status is the HTTP status that the error travels with.
	Status int `json:"-"`
}

func (e *Error) Error() string { return e.Message }

// Unwrap lets errors.Is and failure.KindOf see what they would have seen on the far side.
func (e *Error) Unwrap() error {
	switch {
	case e.Kind == Missing:
		return failure.ErrMissing
	case e.Kind == Corrupt:
		return failure.ErrCorrupt
	case e.Kind == Overtaken:
		return failure.ErrOvertaken
	case e.Kind == Absent:
		return fs.ErrNotExist
	// A site that answers is not lost. If it reports Lost, that is about some other site.
	case e.Failure == "", e.Failure == failure.Lost:
		return nil
	}
	return failure.As(e.Failure, errors.New(e.Message))
}

// Describe puts an error into the form that crosses a wire.
func Describe(err error) *Error {
	e := &Error{
		Kind: Failed, Failure: failure.KindOf(err), Message: err.Error(), Status: http.StatusInternalServerError,
	}
	// An Error that is only wrapped came from some other request, and says nothing of this one.
	direct, isDirect := err.(*Error) //nolint:errorlint // see above
	switch {
	case errors.Is(err, failure.ErrMissing):
		e.Kind = Missing
		e.Status = http.StatusNotFound
	case errors.Is(err, failure.ErrCorrupt):
		e.Kind = Corrupt
		e.Status = http.StatusUnprocessableEntity
	case errors.Is(err, failure.ErrOvertaken):
		e.Kind = Overtaken
		e.Status = http.StatusConflict
	case isDirect && direct.Kind == Invalid:
		e.Kind = Invalid
		e.Status = http.StatusBadRequest
	case isDirect && direct.Kind == Denied:
		e.Kind = Denied
		e.Status = http.StatusForbidden
	case isDirect && direct.Kind == Absent:
		e.Kind = Absent
		e.Status = http.StatusNotFound
	case isDirect && (direct.Kind == Blocked || direct.Kind == Broken):
		e.Kind = direct.Kind
		e.Status = http.StatusBadGateway
	case e.Failure == failure.Full:
		e.Status = http.StatusInsufficientStorage
	case e.Failure == failure.Throttled:
		e.Status = http.StatusTooManyRequests
	}
	return e
}

// Refuse marks err as the fault of the request. It keeps nil as nil.
func Refuse(err error) error {
	if err == nil {
		return nil
	}
	return &Error{Kind: Invalid, Message: err.Error()}
}

// KindOf returns the kind of the Error in err's chain, or "".
func KindOf(err error) Kind {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Kind
	}
	return ""
}
