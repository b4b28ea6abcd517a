// Package knativetest holds the tests of `function serve` behind Knative's real queue-proxy.
package knativetest
