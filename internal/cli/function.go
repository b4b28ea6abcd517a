package cli

import (
	"cmp"
	"fmt"
	"net"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tierwise/tierwise/internal/site/function"
	"github.com/tierwise/tierwise/internal/worker/reaper"
)

func newFunctionCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "function",
		Short: "Work with the function worker",
		Example: `  tierwise function package lambda
  tierwise function serve --listen 127.0.0.1:8080`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(newFunctionPackageCommand(), newFunctionServeCommand())
	return cmd
}

func newFunctionServeCommand() *cobra.Command {
	var listen, tokenEnv, dir string
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Serve the function worker over HTTP",
		Long: `Serve the function worker over HTTP. Each call downloads a task's inputs from the store,
runs the task, uploads its outputs and keeps nothing.

Whoever has the token can run any command as this user. The server speaks plain
HTTP, so anywhere but on loopback it belongs behind a proxy that adds TLS.`,
		Example: `  export TIERWISE_TOKEN=$(openssl rand -hex 32)
  tierwise function serve --listen 127.0.0.1:8080`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			token := strings.TrimSpace(os.Getenv(tokenEnv))
			if token == "" {
				return fmt.Errorf("a function runs commands for its caller, so it must have a token; "+
					"set %s to a long random text", tokenEnv)
			}
			if reaper.Needed() {
				status, err := reaper.Run(cmd.Context())
				if err == nil && status != 0 {
					return withStatus(status, fmt.Errorf("the server ended with status %d", status))
				}
				return withStatus(exitFailed, err)
			}
			listener, err := net.Listen("tcp", cmp.Or(listen, defaultListenAddress()))
			if err != nil {
				return withStatus(exitFailed, err)
			}
			fmt.Fprintf(cmd.ErrOrStderr(), "listening at http://%s\n", listener.Addr())
			return withStatus(exitFailed, function.Serve(cmd.Context(), listener, dir, token))
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&listen, "listen", "",
		"`address` to listen on (default every interface at $PORT if that is set, else 127.0.0.1:8080)")
	flags.StringVar(&tokenEnv, "token-env", "TIERWISE_TOKEN", "`name` of the environment variable that holds the token")
	flags.StringVar(&dir, "dir", "", "`folder` to work in (default the system's temporary folder)")
	return cmd
}

// defaultListenAddress uses $PORT, which is how Knative and Cloud Run tell a container where to listen.
func defaultListenAddress() string {
	port := os.Getenv("PORT")
	if port == "" {
		return "127.0.0.1:8080"
	}
	return ":" + port
}
