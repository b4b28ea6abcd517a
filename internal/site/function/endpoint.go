package function

import (
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"strings"
	"unicode"
)

// Endpoint is where a function is served.
type Endpoint struct {
	url   *url.URL
	token string
}

// NewEndpoint checks that token can safely be sent to address.
func NewEndpoint(address, token string) (Endpoint, error) {
	e, err := NewCleartextEndpoint(address, token)
	if err == nil && e.url.Scheme == "http" && !e.Loopback() {
		return Endpoint{}, fmt.Errorf("the token would travel to %s in clear text; "+
			"use https, or on a network that you trust, add cleartext: true to http", e.url.Host)
	}
	return e, err
}

// NewCleartextEndpoint is NewEndpoint for a user who allows plain HTTP to any host.
func NewCleartextEndpoint(address, token string) (Endpoint, error) {
	u, err := url.Parse(address)
	if err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" {
		return Endpoint{}, errors.New("the function's url must start with https:// or http:// and name a host")
	}
	e := Endpoint{url: u, token: token}
	switch {
	case u.User != nil:
		return Endpoint{}, errors.New("the function's url must not hold a user or password; " +
			"name its token with token_env")
	case strings.ContainsFunc(token, unicode.IsControl):
		return Endpoint{}, errors.New("the function's token holds a control character")
	}
	return e, nil
}

// Loopback reports whether the function is on this machine.
func (e Endpoint) Loopback() bool { return Loopback(e.url.String()) }

// Loopback reports whether a URL leads to this machine.
func Loopback(address string) bool {
	u, err := url.Parse(address)
	if err != nil {
		return false
	}
	ip, err := netip.ParseAddr(u.Hostname())
	return err == nil && ip.IsLoopback() || u.Hostname() == "localhost"
}
