package auth

import (
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func TestFailedLoginsAreLimitedPerMachine(t *testing.T) {
	now := time.Unix(0, 0)
	g := &Guard{Password: NewPassword("right"), Clock: func() time.Time { return now }}
	assertLogin := func(remote, password string, expected error) {
		t.Helper()
		if err := g.Login(remote, User, password); !errors.Is(err, expected) {
			t.Errorf("%s with %q: actual %v, expected %v", remote, password, err, expected)
		}
	}
	for _, machine := range [][2]string{{"192.0.2.1:1", "192.0.2.1:2"}, {"127.0.0.1:1", "127.9.9.9:1"}, {"[2001:db8::1]:1", "[2001:db8::2]:1"}} {
		for range maxFailures {
			assertLogin(machine[0], "right", nil)
			assertLogin(machine[0], "wrong", ErrWrongPassword)
		}
		assertLogin(machine[1], "right", ErrTooManyLogins)
		assertLogin("192.0.2.2:1", "right", nil)
		now = now.Add(failurePeriod)
		assertLogin(machine[0], "right", nil)
	}
}

func TestGeneratedPasswordIsStoredAsHash(t *testing.T) {
	path := filepath.Join(t.TempDir(), "PASSWORD")
	_, text, err := LoadPassword(path)
	if stored, _ := os.ReadFile(path); err != nil || len(text) < 20 || strings.Contains(string(stored), text) {
		t.Fatalf("generated %q, stored %q: %v", text, stored, err)
	}
	p, regenerated, err := LoadPassword(path)
	if err != nil || regenerated != "" || p.matches("") || !p.matches(text) || p.matches(text+"x") || !p.matches(text) {
		t.Errorf("the second load generated %q, or does not verify the password: %v", regenerated, err)
	}
	if err := os.WriteFile(path, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	if _, _, err := LoadPassword(path); err == nil {
		t.Error("an empty file was accepted")
	}
}

func TestCheckRequest(t *testing.T) {
	g := &Guard{Hosts: []string{"db.example"}, Origins: []string{"https://app.example"}, TLS: true}
	for _, c := range []struct {
		host, origin string
		allowed      bool
	}{
		{"127.0.0.1:8848", "", true}, {"[::1]:8848", "https://[::1]:8848", true}, {"DB.example", "https://app.example", true},
		{"", "", false}, {"localhost.other.example", "", false}, {"other.example", "https://other.example", false},
		{"db.example", "null", false}, {"db.example", "http://db.example", false}, {"db.example", "https://db.example:1", false},
	} {
		if err := g.CheckRequest(&http.Request{Host: c.host, Header: http.Header{"Origin": {c.origin}}}); (err == nil) != c.allowed {
			t.Errorf("%+v: %v", c, err)
		}
	}
}
