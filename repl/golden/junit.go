package golden

import (
	"cmp"
	"encoding/xml"
	"fmt"
	"path/filepath"
	"strings"
)

type junitSuite struct {
	XMLName  xml.Name    `xml:"testsuite"`
	Name     string      `xml:"name,attr"`
	Tests    int         `xml:"tests,attr"`
	Failures int         `xml:"failures,attr"`
	Skipped  int         `xml:"skipped,attr"`
	Cases    []junitCase `xml:"testcase"`
}

type junitCase struct {
	Class   string        `xml:"classname,attr"`
	Name    string        `xml:"name,attr"`
	Time    string        `xml:"time,attr"`
	Failure *junitMessage `xml:"failure"`
	Skipped *junitMessage `xml:"skipped"`
}

type junitMessage struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

// FormatJUnit returns cases as a JUnit XML report.
func FormatJUnit(cases []Case) ([]byte, error) {
	suite := junitSuite{Name: "dosh", Tests: len(cases)}
	for _, c := range cases {
		entry := junitCase{Class: filepath.ToSlash(c.Path), Name: cmp.Or(c.Name, filepath.Base(c.Path)), Time: fmt.Sprintf("%.3f", c.Duration.Seconds())}
		firstLine, _, _ := strings.Cut(c.Detail, "\n")
		switch message := (&junitMessage{firstLine, c.Detail}); c.Outcome {
		case Failed:
			entry.Failure = message
			suite.Failures++
		case Skipped:
			entry.Skipped = message
			suite.Skipped++
		}
		suite.Cases = append(suite.Cases, entry)
	}
	text, err := xml.MarshalIndent(suite, "", "  ")
	return []byte(xml.Header + string(text) + "\n"), err
}
