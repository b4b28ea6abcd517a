package cli

import (
	"encoding/json"

	"github.com/spf13/cobra"

	"github.com/tierwise/tierwise/internal/setup/hardware"
)

func newGaugeCommand() *cobra.Command {
	return &cobra.Command{
		Use:    "gauge",
		Short:  "Measure this machine, for a probe",
		Hidden: true,
		Args:   cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return json.NewEncoder(cmd.OutOrStdout()).Encode(hardware.Read())
		},
	}
}
