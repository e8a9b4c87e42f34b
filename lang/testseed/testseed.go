// Package testseed makes a package's property tests repeat the same cases when
// imported. -rapid.seed or RAPID_SEED selects other cases; 0 picks a seed at
// random. It is in the lowest layer so that the tests of every layer may use it.
package testseed

import (
	"flag"
	"os"

	_ "pgregory.net/rapid" // declares the flag
)

func init() {
	if _, chosen := os.LookupEnv("RAPID_SEED"); !chosen {
		if err := flag.Set("rapid.seed", "1"); err != nil {
			panic(err)
		}
	}
}
