package builtins

import (
	_ "embed"
	"slices"
	"strings"
)

// unsupportedNames lists the DolphinDB functions that dosh does not implement, one name on each line.
//
//go:embed lacking.txt
var unsupportedNames string

// IsUnsupported reports whether name is a DolphinDB function that dosh does not implement.
func IsUnsupported(name string) bool {
	for line := range strings.Lines(unsupportedNames) {
		if strings.TrimSpace(line) == name {
			return true
		}
	}
	return false
}

// IsDoshOnly reports whether name is a builtin that DolphinDB does not have.
func IsDoshOnly(name string) bool {
	return slices.Contains(strings.Fields(`compactTable extractParquetSchema getClusterWorkers getOrcaCheckpointState
		getStreamGraphStat help loadJson loadParquet saveJson saveParquet savePlot scriptArgs streamJson streamText
		tableTail triggerOrcaCheckpoint waitStreamGraph`), name)
}
