package cli

import (
	"encoding/json"

	"github.com/spf13/cobra"

	"github.com/tierwise/tierwise/internal/setup/hardware"
)

// newHardwareCommand is what a probe runs on each site. Other builds call it by name, so the name must stay.
func newHardwareCommand() *cobra.Command {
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
