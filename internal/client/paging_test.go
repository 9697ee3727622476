package client

import (
	"context"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEndlessListGivesNoItems(t *testing.T) {
	for size, message := range map[int]string{1: "limit of 4000 pages", 50_000: "limit of 200000 items"} {
		listing, err := AllPages(t.Context(), func(_ context.Context, offset int) (Page[int], error) {
			page := Page[int]{Items: map[string]int{}}
			for i := range size {
				page.Items[strconv.Itoa(offset+i)] = i
			}
			return page, nil
		})
		require.ErrorIs(t, err, ErrEndlessList)
		require.ErrorContains(t, err, message)
		assert.Zero(t, len(listing.Items))

		pages := 0
		items, _, err := AllTokenPages(func(*string) ([]int, *string, error) {
			pages++
			return make([]int, size), new(strconv.Itoa(pages)), nil
		})
		require.ErrorContains(t, err, message)
		assert.Zero(t, len(items))
	}
}
