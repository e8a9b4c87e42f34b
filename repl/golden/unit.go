package golden

import (
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"time"

	"github.com/dosh-db/dosh/lang"
	"github.com/dosh-db/dosh/runtime/interp"
)

const casePrefix = "@testing"

func isUnitTest(src *lang.Source) bool {
	return regexp.MustCompile(`(?m)^\s*(` + casePrefix + `|assert\b)`).MatchString(src.Text)
}

// splitCases splits src before each @testing line. Each case is parsed separately, since it may expect a syntax error.
func splitCases(src *lang.Source) []*lang.Source {
	sources, start := []*lang.Source{}, 0
	splitAt := func(end int) {
		sources = append(sources, &lang.Source{Name: src.Name, Text: src.Text[start:end], LineOffset: strings.Count(src.Text[:start], "\n")})
		start = end
	}
	tokens := lang.Tokenize(src.Text)
	for _, match := range regexp.MustCompile(`(?m)^[ \t]*`+casePrefix).FindAllStringIndex(src.Text, -1) {
		offset := match[1] - len(casePrefix)
		for len(tokens) > 0 && tokens[0].Start < offset {
			tokens = tokens[1:]
		}
		if len(tokens) > 0 && tokens[0].Start == offset { // not inside a comment or a string
			splitAt(match[0])
		}
	}
	splitAt(len(src.Text))
	return sources
}

// expectation holds the arguments of a case's @testing line.
type expectation struct {
	name                   string
	exception, syntaxError bool
}

func parseExpectation(source *lang.Source) (expected expectation, err error) {
	line, _, _ := strings.Cut(source.Text, "\n")
	script, err := lang.Parse(&lang.Source{Name: source.Name, Text: line, LineOffset: source.LineOffset})
	if err != nil {
		return expected, err
	}
	annotation, ok := script.Stmts[0].(*lang.Annotation)
	if !ok {
		return expected, fmt.Errorf(`%s: write @testing:case="name"`, script.Stmts[0].Position().Location())
	}
	for _, arg := range annotation.Args {
		text := lang.Print(arg.Value)
		if literal, ok := arg.Value.(*lang.Literal); ok {
			text = literal.Text
		}
		switch enabled := text != "0" && text != "false"; arg.Name {
		case "testing:case":
			expected.name = text
		case "exception":
			expected.exception = enabled
		case "syntaxError":
			expected.syntaxError = enabled
		default:
			return expected, fmt.Errorf("%s: the annotation %s is not supported", annotation.Location(), arg.Name)
		}
	}
	return expected, nil
}

// runUnitTests runs the cases of a file in one session, in order.
func runUnitTests(ctx context.Context, path string, src *lang.Source, options Options) []Case {
	var cases []Case
	err := withEnvironment(ctx, src.Name, options, io.Discard, func(env *testEnvironment) error {
		sources := splitCases(src)
		for i, source := range sources {
			// The code before the first case is reported only if it fails or is the entire file.
			if result := runCase(env, source, i > 0); i > 0 || len(sources) == 1 || result.Outcome == Failed {
				cases = append(cases, result)
			}
			if ctx.Err() != nil {
				break
			}
		}
		return nil
	})
	if err != nil {
		cases = append(cases, Case{Outcome: Failed, Detail: formatError(err, src)})
	}
	for i := range cases {
		cases[i].Path = path
	}
	return cases
}

func runCase(env *testEnvironment, source *lang.Source, annotated bool) Case {
	start := time.Now()
	var failures []string
	var expected expectation
	env.onAssert = func(pos lang.Pos, label string, passed bool) {
		if !passed {
			failures = append(failures, formatError(errors.New(pos.Location()+": assertion failed: "+label), source))
		}
	}
	var err error
	if annotated {
		expected, err = parseExpectation(source)
	}
	if err != nil {
		failures = append(failures, formatError(err, source))
	} else if failure := expected.checkError(env.runScript(source), source); failure != "" {
		failures = append(failures, failure)
	}
	result := Case{Name: expected.name, Detail: strings.Join(failures, "\n"), Duration: time.Since(start)}
	if failures != nil {
		result.Outcome = Failed
	}
	return result
}

// checkError returns a failure message if err does not match the expectation, and otherwise "".
func (expected expectation) checkError(err error, source *lang.Source) string {
	_, isSyntaxError := errors.AsType[*lang.SyntaxError](err)
	switch {
	case err == nil && (expected.exception || expected.syntaxError):
		return "an error was expected, but there was none"
	case err == nil:
		return ""
	case errors.Is(err, interp.ErrInterrupted) || errors.Is(err, interp.ErrInternal):
		return formatError(err, source)
	case expected.syntaxError, expected.exception && !isSyntaxError:
		// DolphinDB reports unknown names and wrong argument counts at parse time, and dosh at run time.
		return ""
	default:
		return formatError(err, source)
	}
}
