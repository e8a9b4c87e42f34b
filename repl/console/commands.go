package console

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/dosh-db/dosh/lang"
	"github.com/dosh-db/dosh/repl/display"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/value"
)

// command is an entry that starts with a backslash. An argument in brackets is optional.
type command struct {
	name, alias, argument, doc string
	run                        func(c *console, ctx context.Context, argument string) error
}

func listCommands() []command {
	return []command{
		{"graphs", "", "", "list the graphs, with their lag", (*console).printGraphs},
		{"graph", "g", "[NAME]", "draw a graph with live counts, until a key is pressed", (*console).watchGraph},
		{"tables", "dt", "", "list the stream tables and the tables in variables", (*console).printTables},
		{"describe", "d", "TABLE", "list a table's columns and types", (*console).describeTable},
		{"follow", "f", "TABLE", "show rows as they arrive, until a key is pressed", (*console).followTable},
		{"vars", "", "", "list the variables", (*console).printVariables},
		{"time", "timing", "[CODE]", "time the code, or turn timing of every entry on or off", (*console).runTimeCommand},
		{"help", "h", "[NAME]", "show this, or explain a function as ?NAME does", (*console).printHelp},
		{"quit", "q", "", "checkpoint the graphs and exit (also Ctrl-D)", func(*console, context.Context, string) error { return errQuit }},
	}
}

const keysHelp = `
Tab        complete a name, column, method, keyword argument or file
Ctrl-R     search the history
Alt-Enter  add a line without running the entry
Ctrl-C     interrupt the statement, or discard the entry`

// parseCommand splits entry into a command name and argument. ok is false if entry is code for the backend.
func parseCommand(entry string) (name, argument string, ok bool) {
	entry = strings.TrimSpace(entry)
	if topic, found := strings.CutPrefix(entry, "?"); found {
		return "help", strings.TrimSpace(topic), true
	}
	if entry == "quit" || entry == "exit" || entry == "help" {
		return strings.Replace(entry, "exit", "quit", 1), "", true
	}
	if entry, ok = strings.CutPrefix(entry, `\`); !ok {
		return "", "", false
	}
	if end := strings.IndexFunc(entry, unicode.IsSpace); end >= 0 {
		return entry[:end], strings.TrimSpace(entry[end:]), true
	}
	return entry, "", true
}

func (c *console) runCommand(ctx context.Context, name, argument string) error {
	if name == "?" || name == "" {
		name = "help"
	}
	var names []string
	for _, command := range listCommands() {
		if names = append(names, command.name); name != command.name && name != command.alias {
			continue
		}
		if optional := strings.HasPrefix(command.argument, "["); !optional && (argument == "") != (command.argument == "") {
			return fmt.Errorf(`usage: \%s %s`, command.name, command.argument)
		}
		err := command.run(c, ctx, argument)
		if scriptErr, ok := errors.AsType[*interp.Error](err); ok && command.name != "time" {
			return errors.New(scriptErr.Message) // omit the position, which refers to an internal query
		}
		return err
	}
	return fmt.Errorf(`unknown command \%s%s`, name, interp.FormatSuggestion(name, names))
}

func (c *console) printHelp(ctx context.Context, topic string) error {
	if topic != "" {
		return c.exec(ctx, "help("+quoteString(topic)+")")
	}
	for _, command := range listCommands() {
		c.screen.PrintLines(fmt.Sprintf(`\%-15s %s`, command.name+" "+command.argument, command.doc))
	}
	c.screen.PrintLines(keysHelp)
	return nil
}

func (c *console) runTimeCommand(ctx context.Context, code string) error {
	if code != "" && code != "on" && code != "off" {
		return c.execTimed(ctx, code)
	}
	if c.timing = code == "on" || code == "" && !c.timing; c.timing {
		c.screen.PrintLines("Timing is on.")
	} else {
		c.screen.PrintLines("Timing is off.")
	}
	return nil
}

func (c *console) execTimed(ctx context.Context, code string) error {
	start := time.Now()
	err := c.exec(ctx, code)
	if err == nil && strings.TrimSpace(code) != "" {
		c.screen.PrintStyled(display.Faint, fmt.Sprintf("Time elapsed: %.3f ms", time.Since(start).Seconds()*1000))
	}
	return err
}

// quoteString returns text as a string literal.
func quoteString(text string) string {
	return lang.Print(&lang.Literal{Kind: lang.StringLiteral, Text: text})
}

func shortName(fullName string) string { return fullName[strings.LastIndexByte(fullName, '.')+1:] }

func cellText(t *value.Table, column string, row int) string {
	return t.Column(column).At(row).String()
}

// queryTable runs a query that must return a table.
func (c *console) queryTable(ctx context.Context, query string) (*value.Table, error) {
	x, err := c.backend.Query(ctx, query)
	if err == nil && x.Table() == nil {
		err = fmt.Errorf("expected a table, got %s", value.Describe(x))
	}
	return x.Table(), err
}

// printList prints every row of query's result, or "There are no <plural>." if it is empty.
func (c *console) printList(ctx context.Context, plural string, query func(ctx context.Context) (*value.Table, error)) error {
	return c.runWithProgress(ctx, func(ctx context.Context) error {
		t, err := query(ctx)
		if err == nil && t.Len() == 0 {
			c.screen.PrintLines("There are no " + plural + ".")
		} else if err == nil {
			c.screen.PrintLines(new(display.BatchPrinter).FormatBatch(c.screen.Viewport(), t)...)
		}
		return err
	})
}

func (c *console) printQuery(ctx context.Context, plural, query string) error {
	return c.printList(ctx, plural, func(ctx context.Context) (*value.Table, error) { return c.queryTable(ctx, query) })
}

func (c *console) printVariables(ctx context.Context, _ string) error {
	return c.printQuery(ctx, "variables", "select name, form, type, rows, columns, bytes, shared from objs(true)")
}

func (c *console) printGraphs(ctx context.Context, _ string) error {
	return c.printList(ctx, "graphs", func(ctx context.Context) (*value.Table, error) {
		graphs, err := c.queryTable(ctx, `select fqn as graph, status, version, 0l as lag, reason from getStreamGraphMeta() where status != "destroyed"`)
		for i := 0; err == nil && i < graphs.Len(); i++ {
			var lag value.Value
			if lag, err = c.backend.Query(ctx, "sum(getStreamGraphStat("+quoteString(cellText(graphs, "graph", i))+").lag)"); err == nil {
				err = graphs.Column("lag").Set(i, lag)
			}
		}
		return graphs, err
	})
}

func (c *console) printTables(ctx context.Context, _ string) error {
	return c.printList(ctx, "tables", func(ctx context.Context) (*value.Table, error) {
		tables, err := c.queryTable(ctx, `select name, iif(shared, "shared", "variable") as kind, rows, columns from objs(true) where form = "TABLE"`)
		if err != nil {
			return nil, err
		}
		for _, name := range slices.DeleteFunc(c.queryNames(ctx, "getOrcaStreamTableMeta"), func(name string) bool { return name == shortName(name) }) {
			t, err := c.queryTail(ctx, streamTableCode(name), 0, 0)
			if err != nil {
				return nil, err
			}
			row, err := value.RowsFor(tables.Schema(), value.NewString(name), value.NewString("stream"), value.NewLong(t.count), value.NewInt(len(t.rows.Names())))
			if err == nil {
				err = tables.Append(row)
			}
			if err != nil {
				return nil, err
			}
		}
		return tables, nil
	})
}

func (c *console) describeTable(ctx context.Context, name string) error {
	return c.printQuery(ctx, "columns", "select name, typeString as type from schema("+c.resolveTableCode(ctx, name)+").colDefs")
}
