package awsconfig

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"net/url"

	"github.com/aws/aws-sdk-go-v2/credentials/processcreds"
	smithyhttp "github.com/aws/smithy-go/transport/http"
)

// KeysError means that no keys could be had.
type KeysError struct{ cause error }

func (e *KeysError) Error() string {
	if _, ok := errors.AsType[*processcreds.ProviderError](e.cause); ok {
		// Its message may quote what the program printed.
		return "found no AWS keys: the profile's credential_process failed, or printed something other than keys"
	}
	return fmt.Sprintf("found no AWS keys; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, "+
		"or give a profile that is logged in (%v)", e.cause)
}

// SendFailure returns why a request got no answer, or a nil cause if err is of another sort. temporary is
// true if waiting might help.
func SendFailure(err error) (temporary bool, cause error) {
	if noKeys, ok := errors.AsType[*KeysError](err); ok {
		// Keys that worked at the start are being renewed, which may need the network.
		_, offline := errors.AsType[*smithyhttp.RequestSendError](noKeys.cause)
		return offline, noKeys
	}
	unsent, ok := errors.AsType[*smithyhttp.RequestSendError](err)
	if !ok {
		return false, nil
	}
	cause = unsent.Err
	if withURL, ok := errors.AsType[*url.Error](cause); ok {
		cause = withURL.Err
	}
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](cause)
	return !untrusted && !errors.Is(cause, http.ErrSchemeMismatch), cause
}
