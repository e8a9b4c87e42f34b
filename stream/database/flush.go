package database

import (
	"cmp"
	"runtime"
	"slices"

	"github.com/dosh-db/dosh/runtime/parallel"
)

// flushToTarget flushes the large write buffers, and the small ones too if their total exceeds targetBytes.
func (tx *transaction) flushToTarget(targetBytes int64) error {
	if err := tx.flushBuffers(tx.bufferLimit / 64); err != nil || tx.bufferBytes <= targetBytes {
		return err
	}
	return tx.flushBuffers(0)
}

// flushBuffers writes each staged write buffer of at least minBytes to a file.
func (tx *transaction) flushBuffers(minBytes int64) error {
	if tx.committer.storage.isInMemory() {
		return nil
	}
	var selected []*stagedPartition
	for _, p := range tx.partitions {
		// During a schema change, a partition that has not been rewritten yet has the old columns.
		if p.hasBufferedRows() && p.bufferBytes >= minBytes && (p.replaced || tx.def == tx.baseDef) {
			selected = append(selected, p)
			tx.bufferBytes -= p.bufferBytes
		}
	}
	if len(selected) == 0 {
		return nil
	}
	firstID, err := tx.committer.allocateFiles(len(selected))
	if err != nil {
		return err
	}
	slices.SortFunc(selected, func(a, b *stagedPartition) int { return compareKeys(a.key, b.key) })
	files, errs := make([]*dataFile, len(selected)), make([]error, len(selected))
	// One extra worker keeps the cores busy during each sync.
	parallel.ForEach(runtime.GOMAXPROCS(0)+1, len(selected), func(i int) { files[i], errs[i] = tx.flushPartition(selected[i], firstID+int64(i)) })
	tx.writtenFiles = append(tx.writtenFiles, slices.DeleteFunc(files, func(f *dataFile) bool { return f == nil })...)
	return cmp.Or(errs...)
}

// flushPartition merges a write buffer with the newest files that are not much larger (size-tiered compaction). Sizes
// then more than double towards the oldest file, so the number of small files and the write amplification are logarithmic.
func (tx *transaction) flushPartition(p *stagedPartition, fileID int64) (*dataFile, error) {
	minFileBytes, targetFileBytes := tx.bufferLimit/256, tx.bufferLimit/2
	if len(tx.def.sortIndexes) > 0 {
		targetFileBytes = tx.bufferLimit * 8 // every query has to merge the files of a sorted partition
	}
	keptCount, mergedBytes := len(p.files), p.bufferBytes
	for ; keptCount > 0 && p.files[keptCount-1].memoryBytes < min(targetFileBytes, max(minFileBytes, 2*mergedBytes)); keptCount-- {
		mergedBytes += p.files[keptCount-1].memoryBytes
	}
	rows, err := tx.state.files.readPartition(tx.ctx, tx.def, &partition{files: p.files[keptCount:], buffer: p.buffer}, tx.def.allColumnIndexes())
	if err != nil {
		return nil, err
	}
	f, err := tx.state.files.writeFile(fileID, tx.def, rows)
	if err != nil {
		return nil, err
	}
	p.files, p.buffer, p.bufferBytes, p.replaced = append(p.files[:keptCount:keptCount], f), tx.def.Schema.Empty(), 0, true
	return f, nil
}
