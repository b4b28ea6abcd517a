package awsconfig

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/tierwise/tierwise/internal/test/minio"
	"github.com/tierwise/tierwise/internal/test/testenv"
	"github.com/tierwise/tierwise/platform"
)

func TestMistakesAreNamedWithoutSecrets(t *testing.T) {
	minio.SetEnv(t)
	t.Setenv("AWS_REGION", "")
	t.Setenv("AWS_DEFAULT_REGION", "")
	t.Setenv("AWS_ENDPOINT_URL", "")
	t.Setenv("AWS_CONFIG_FILE", testenv.File(t, "config", "[profile broken]\ncredential_process = echo hunter2\n"))
	for cause, where := range map[string]platform.AWS{
		"no AWS region":      {},
		"no user":            {Endpoint: "http://me:hunter2@127.0.0.1"},
		"absent":             {Endpoint: "http://127.0.0.1", Profile: "absent"},
		"credential_process": {Endpoint: "http://127.0.0.1", Profile: "broken"},
	} {
		_, err := Load(t.Context(), where)
		if !strings.Contains(fmt.Sprint(err), cause) || strings.Contains(fmt.Sprint(err), "hunter2") {
			t.Errorf("got %v, want %q", err, cause)
		}
	}
}

func TestKeysNearTheirEndAreRenewedButNotAtEveryUse(t *testing.T) {
	for lifetime, want := range map[time.Duration]int{time.Hour: 1, 10 * time.Minute: 2} {
		fetched := 0
		fetch := func(context.Context) (aws.Credentials, error) {
			fetched++
			expires := time.Now().Add(lifetime)
			return aws.Credentials{AccessKeyID: "a", SecretAccessKey: "b", CanExpire: true, Expires: expires}, nil
		}
		k := &renewingKeys{source: aws.NewCredentialsCache(aws.CredentialsProviderFunc(fetch))}
		for range 5 {
			if _, err := k.Retrieve(t.Context()); err != nil {
				t.Fatal(err)
			}
		}
		if fetched != want {
			t.Errorf("keys good for %v were fetched %d times", lifetime, fetched)
		}
	}
}
