//go:build !linux && !darwin

package software

import "errors"

func makePipe(string) error { return errors.ErrUnsupported }
