// Package e2e tests whole runs of the real program.
package e2e
