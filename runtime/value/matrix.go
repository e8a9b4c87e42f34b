package value

// Indexing specifies whether operations align a matrix by its labels.
type Indexing uint8

// The kinds of matrix. The numbers are stored.
const (
	PlainMatrix Indexing = iota
	IndexedMatrix
	IndexedSeries
)

// Matrix is a two-dimensional array of one type, in column-major order.
type Matrix struct {
	Cells      *Vector
	Rows, Cols int
	// The labels are nil or as long as their dimension. They are replaced, never modified.
	RowLabels, ColLabels *Vector
	Indexing             Indexing
}

// NewMatrix returns a matrix without labels. Cells must hold rows*cols elements.
func NewMatrix(cells *Vector, rows, cols int) *Matrix {
	return &Matrix{Cells: cells, Rows: rows, Cols: cols}
}

// At returns one cell.
func (m *Matrix) At(row, col int) Value { return m.Cells.At(col*m.Rows + row) }

// Column returns one column, in constant time.
func (m *Matrix) Column(col int) *Vector { return m.Cells.Slice(col*m.Rows, (col+1)*m.Rows) }

// Row returns one row.
func (m *Matrix) Row(row int) *Vector { return m.Take([]int32{int32(row)}, RowRange(0, m.Cols)).Cells }

// Take returns the given rows and columns with their labels. An out-of-range index yields nulls.
func (m *Matrix) Take(rows, cols []int32) *Matrix {
	indexes := make([]int32, 0, len(rows)*len(cols))
	for _, col := range cols {
		for _, row := range rows {
			if uint(row) < uint(m.Rows) && uint(col) < uint(m.Cols) {
				indexes = append(indexes, col*int32(m.Rows)+row)
			} else {
				indexes = append(indexes, -1)
			}
		}
	}
	out := NewMatrix(m.Cells.Take(indexes), len(rows), len(cols))
	if m.RowLabels != nil {
		out.RowLabels = m.RowLabels.Take(rows)
	}
	if m.ColLabels != nil {
		out.ColLabels = m.ColLabels.Take(cols)
	}
	out.Indexing = m.Indexing
	return out
}

// Transpose returns the matrix with rows and columns exchanged.
func (m *Matrix) Transpose() *Matrix {
	indexes := make([]int32, 0, m.Rows*m.Cols)
	for row := range m.Rows {
		for col := range m.Cols {
			indexes = append(indexes, int32(col*m.Rows+row))
		}
	}
	out := NewMatrix(m.Cells.Take(indexes), m.Cols, m.Rows)
	out.RowLabels, out.ColLabels = m.ColLabels, m.RowLabels
	return out
}
