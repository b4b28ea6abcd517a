package httpstore

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/tierwise/tierwise/internal/base/wire"
)

// Key signs the URLs of one server. It lives only in memory.
type Key string

// NewKey returns a random key.
func NewKey() Key { return Key(rand.Text() + rand.Text()) }

const (
	expiresField   = "expires"
	signatureField = "&signature="
)

// sign returns target, a path with or without a query, extended to allow one method for a while.
func (k Key) sign(method, target string, lifetime time.Duration) string {
	separator := "?"
	if strings.Contains(target, "?") {
		separator = "&"
	}
	target += fmt.Sprintf("%s%s=%d", separator, expiresField, time.Now().Add(lifetime).Unix())
	return target + signatureField + k.signature(method, target)
}

func (k Key) signature(method, target string) string {
	mac := hmac.New(sha256.New, []byte(k))
	mac.Write([]byte(method + " " + target))
	return hex.EncodeToString(mac.Sum(nil))
}

// check refuses a request unless its method and whole URL are as signed and still in date.
func (k Key) check(r *http.Request) error {
	target, signature, _ := strings.Cut(r.URL.RequestURI(), signatureField)
	if !hmac.Equal([]byte(signature), []byte(k.signature(r.Method, target))) {
		return &wire.Error{Kind: wire.Denied, Message: "the store refused a URL that is not signed for this request"}
	}
	expires, err := strconv.ParseInt(r.URL.Query().Get(expiresField), 10, 64)
	if err != nil || time.Now().Unix() > expires {
		return &wire.Error{Kind: wire.Denied, Message: "the store refused a URL that has expired"}
	}
	return nil
}
