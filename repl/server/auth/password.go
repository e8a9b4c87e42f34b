package auth

import (
	"crypto/pbkdf2"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"io/fs"
	"os"
)

// Password verifies a password without keeping its text.
type Password struct {
	rounds     int
	salt, hash []byte
	// cachedDigest is the SHA-256 of the correct password, once known, so that later logins skip PBKDF2.
	cachedDigest []byte
}

const (
	// storedFormat is the stored content of a password file, and must not change.
	storedFormat = "pbkdf2-sha256 %d %x %x\n"
	hashRounds   = 100_000 // only generated passwords are stored, and they hold 130 random bits
)

// NewPassword returns a Password that accepts text.
func NewPassword(text string) *Password { return &Password{cachedDigest: computeDigest(text)} }

// GeneratePassword returns a new random password.
func GeneratePassword() string { return rand.Text() }

// LoadPassword reads the hash in the file at path. If the file does not exist, it generates a password, stores its hash
// there, and also returns its text.
func LoadPassword(path string) (p *Password, generated string, err error) {
	stored, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		generated = GeneratePassword()
		return NewPassword(generated), generated, storePassword(path, generated)
	} else if err != nil {
		return nil, "", err
	}
	p = &Password{}
	if _, err := fmt.Sscanf(string(stored), storedFormat, &p.rounds, &p.salt, &p.hash); err != nil || p.rounds < 1 || len(p.hash) != sha256.Size {
		return nil, "", fmt.Errorf("%s is corrupt; remove it to generate a new password", path)
	}
	return p, "", nil
}

func storePassword(path, text string) error {
	salt := []byte(rand.Text())
	hash, err := pbkdf2.Key(sha256.New, text, salt, hashRounds, sha256.Size)
	if err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(file, storedFormat, hashRounds, salt, hash)
	if err = errors.Join(err, file.Sync(), file.Close()); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	return nil
}

func computeDigest(text string) []byte {
	sum := sha256.Sum256([]byte(text))
	return sum[:]
}

func (p *Password) matches(text string) bool {
	if p.cachedDigest != nil {
		return subtle.ConstantTimeCompare(p.cachedDigest, computeDigest(text)) == 1
	}
	hash, err := pbkdf2.Key(sha256.New, text, p.salt, p.rounds, sha256.Size)
	if err != nil || subtle.ConstantTimeCompare(hash, p.hash) != 1 {
		return false
	}
	p.cachedDigest = computeDigest(text)
	return true
}
