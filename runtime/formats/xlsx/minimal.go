//go:build dosh_minimal

package xlsx

import (
	"context"
	"errors"
)

// ReadSheet fails, because excelize would link package image.
func ReadSheet(context.Context, []byte, Options) (*Sheet, error) {
	return nil, errors.New("the .xlsx reader is excluded by the build tag dosh_minimal")
}
