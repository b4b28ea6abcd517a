package netns

import (
	"net"
	"slices"
	"testing"
)

func TestOnlyItsOwnAddressesExist(t *testing.T) {
	if Reexec(t) {
		return
	}
	addresses, err := net.InterfaceAddrs()
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, address := range addresses {
		if ip := address.(*net.IPNet).IP.To4(); ip != nil {
			got = append(got, ip.String())
		}
	}
	if want := []string{"127.0.0.1", Address}; !slices.Equal(got, want) {
		t.Errorf("the addresses are %v, want %v", got, want)
	}
}
