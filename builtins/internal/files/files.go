// Package files holds the functions that load and save tables, and that operate on files and directories.
package files

import (
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/types"
	"github.com/dosh-db/dosh/runtime/value"
)

const (
	// inputParams are the parameters that resolve ambiguous formats, and select a file in a zip archive.
	inputParams = "[decimal], [dateOrder], [encoding], [member]"
	textParams  = "[delimiter], [schema], [skipRows=0], [arrayDelimiter], [containHeader], [arrayMarker], " + FormatParams
)

// Builtins returns the functions of this package.
func Builtins() []interp.Builtin {
	const silent, handles = interp.Silent, interp.TakesHandles
	all := []interp.Builtin{
		{Name: "loadText", Aliases: []string{"ploadText"}, Params: "filename, " + textParams, Fn: loadText,
			Doc: `A CSV, other delimited or .xlsx file as a table. It may be in a gzip or zip file; "-" is standard input.`, Returns: types.TableResult},
		{Name: "extractTextSchema", Params: "filename, [delimiter], [skipRows=0], " + FormatParams, Fn: extractTextSchema,
			Doc: "The column names and types that loadText would infer for a file.", Returns: types.TableResult},
		{Name: "textChunkDS", Params: "filename, chunkSize, " + textParams, Fn: textChunkDS,
			Doc: "Data sources that each read about chunkSize MB of a delimited file.", Returns: types.VectorResult(value.Any)},
		{Name: "streamText", Params: "filename, handler, " + textParams, Traits: silent | handles, Fn: streamText,
			Doc:     `Passes delimited rows to a table, engine or function as they arrive, and returns the row count. "-" is standard input.`,
			Returns: types.ScalarResult(value.Long)},
		{Name: "saveText", Params: "obj, filename, [delimiter=','], [append=false], [header=true], [bom=''], [escapeFormulas], [isoDates=false]",
			Traits: silent, Fn: saveText, Doc: `Writes a table, matrix, vector or query as delimited text. "-" is standard output.`, Returns: types.NullResult},
		{Name: "saveTextFile", Params: "content, filename, [append=false], [lastModified]", Traits: silent, Fn: saveTextFile, Doc: "Writes a string to a file.",
			Returns: types.NullResult},

		{Name: "loadJson", Params: "filename, [schema], " + inputParams, Fn: loadJSON, Doc: "A JSON array of objects, or JSON Lines, as a table.",
			Returns: types.TableResult},
		{Name: "streamJson", Params: "filename, handler, [schema], " + inputParams, Traits: silent | handles, Fn: streamJSON,
			Doc: "Like streamText, for JSON Lines.", Returns: types.ScalarResult(value.Long)},
		{Name: "saveJson", Params: "obj, filename, [lines], [append=false]", Traits: silent, Fn: saveJSON,
			Doc: "Writes a table as JSON Lines, or as one array if the name ends in .json.", Returns: types.NullResult},

		{Name: "loadParquet", Params: "filePath, [schema], [columnsToLoad], [startRowGroup=0], [rowGroupNum]", Fn: loadParquet, Doc: "A Parquet file as a table.",
			Returns: types.TableResult},
		{Name: "extractParquetSchema", Params: "filePath", Fn: extractParquetSchema, Doc: "The names and types of a Parquet file's columns.",
			Returns: types.TableResult},
		{Name: "saveParquet", Params: `table, fileName, [compressMethod="snappy"]`, Traits: silent, Fn: saveParquet, Doc: "Writes a table as a Parquet file.",
			Returns: types.NullResult},

		{Name: "files", Params: "directory, [pattern]", Fn: listFiles, Doc: "A table of a directory's entries. In pattern, % matches any text and ? any character.",
			Returns: types.TableResult},
		{Name: "exists", Params: "path", Fn: exists, Doc: "Whether each file or directory exists.", Returns: types.FormResult(types.UnknownForm, value.Bool)},
		{Name: "mkdir", Params: "directory", Traits: silent, Fn: mkdir, Doc: "Creates a directory and any missing parents.", Returns: types.NullResult},
		{Name: "rm", Params: "filename", Traits: silent, Fn: rm, Doc: "Deletes a file.", Returns: types.NullResult},
		{Name: "rmdir", Params: "dir, [recursive=false], [keepRootDir=false]", Traits: silent, Fn: rmdir, Doc: "Deletes a directory, which must be empty unless recursive is true.",
			Returns: types.NullResult},

		{Name: "file", Params: `name, [mode="r"], [isLittleEndian]`, Fn: openHandle, Doc: "Opens a file in the mode r, r+, w, w+, a or a+.",
			Returns: types.ScalarResult(value.Handle)},
		{Name: "close", Params: "X", Traits: silent, Fn: closeHandle, Doc: "Closes a file.", Returns: types.NullResult},
		{Name: "seek", Params: "handle, offset, [mode=CURRENT]", Fn: withHandle(seek), Doc: "Sets a file's position to offset from HEAD, CURRENT or TAIL, and returns it.",
			Returns: types.ScalarResult(value.Long)},
		{Name: "readLine", Params: "handle", Fn: withHandle(readLine), Doc: "The next line of a file, or NULL at its end.",
			Returns: types.ScalarResult(value.String)},
		{Name: "readLines", Params: "handle, [length=1024]", Fn: withHandle(readLines), Doc: "The next lines of a file, at most length of them.",
			Returns: types.VectorResult(value.String)},
		{Name: "readLines!", Params: "handle, holder, [offset=0], [length=1]", Fn: withHandle(readLinesInto), Doc: "Reads lines into the vector holder, and returns their count.",
			Returns: types.ScalarResult(value.Int)},
		{Name: "writeLine", Params: "handle, line, [windowsLineEnding=false]", Fn: withHandle(writeLine), Doc: "Writes a string and a line terminator.",
			Returns: types.DynamicResult},
		{Name: "writeLines", Params: "handle, object, [offset=0], [length], [windowsLineEnding=false]", Fn: withHandle(writeLines), Doc: "Writes strings as lines, and returns their count.",
			Returns: types.ScalarResult(value.Int)},
	}
	for i := range all {
		all[i].Traits |= interp.Effect
	}
	return all
}

func toTableResult(t *value.Table, err error) (value.Value, error) {
	if err != nil {
		return value.Null(), err
	}
	return t.Value(), nil
}
