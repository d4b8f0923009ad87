// Package seal encrypts what is kept at rest, and binds it to the record that it belongs to.
package seal

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"unicode/utf8"
)

// MinSecretLength is the fewest characters that a secret may have.
const MinSecretLength = 32

// Sealed data is: version, key id, then AES-256-GCM's nonce, ciphertext and tag.
const (
	version    = 1
	keySize    = 32
	keyIDSize  = 8
	headerSize = 1 + keyIDSize
)

var (
	// ErrAltered means that the data is damaged, or was sealed for another record.
	ErrAltered = errors.New("the sealed data was altered, or belongs to another record")
	// ErrOtherKey means that the data was sealed under another secret.
	ErrOtherKey = errors.New("the data was sealed with another secret_key, which is not under old_secret_keys")
	// ErrFormat means that the data is in a format that this build does not know.
	ErrFormat = errors.New("the sealed data was altered, or written by a newer planwarden")
)

// Box seals under one secret, and opens what that or an older one sealed. It is safe for use by many goroutines.
type Box struct {
	aead    cipher.AEAD
	header  []byte
	hashKey []byte
	older   []*Box
}

// New derives a box's key from secret. The older secrets only open.
func New(secret string, older ...string) (*Box, error) {
	box, err := derive(secret)
	if err != nil {
		return nil, err
	}
	for _, secret := range older {
		old, err := derive(secret)
		if err != nil {
			return nil, fmt.Errorf("old_secret_keys: %w", err)
		}
		box.older = append(box.older, old)
	}
	return box, nil
}

func derive(secret string) (*Box, error) {
	if utf8.RuneCountInString(secret) < MinSecretLength {
		return nil, fmt.Errorf("secret_key needs %d characters or more: "+
			"make one with `openssl rand -hex 32`", MinSecretLength)
	}
	derived, err := hkdf.Key(sha256.New, []byte(secret), nil, "planwarden seal 1", keySize+keyIDSize)
	if err != nil {
		return nil, fmt.Errorf("derive the sealing key: %w", err)
	}
	block, err := aes.NewCipher(derived[:keySize])
	if err != nil {
		return nil, fmt.Errorf("set up AES: %w", err)
	}
	aead, err := cipher.NewGCMWithRandomNonce(block)
	if err != nil {
		return nil, fmt.Errorf("set up GCM: %w", err)
	}
	hashKey, err := hkdf.Key(sha256.New, []byte(secret), nil, "planwarden hash 1", keySize)
	if err != nil {
		return nil, fmt.Errorf("derive the hashing key: %w", err)
	}
	return &Box{aead: aead, header: append([]byte{version}, derived[keySize:]...), hashKey: hashKey}, nil
}

// Hash returns a keyed hash of a text. Without the secret, nobody can use it to check a guess of the text.
func (b *Box) Hash(text string) string {
	mac := hmac.New(sha256.New, b.hashKey)
	mac.Write([]byte(text))
	return hex.EncodeToString(mac.Sum(nil))
}

// Seal encrypts plain so that it opens only with the same boundTo.
func (b *Box) Seal(plain []byte, boundTo string) []byte {
	sealed := append(make([]byte, 0, headerSize+len(plain)+b.aead.Overhead()), b.header...)
	return b.aead.Seal(sealed, nil, plain, b.binding(boundTo))
}

// Open returns what was sealed, or ErrAltered, ErrOtherKey or ErrFormat.
func (b *Box) Open(sealed []byte, boundTo string) ([]byte, error) {
	if len(sealed) < headerSize+b.aead.Overhead() {
		return nil, ErrAltered
	}
	for _, old := range b.older {
		if bytes.HasPrefix(sealed, old.header) {
			return old.Open(sealed, boundTo)
		}
	}
	// Decrypting first tells a damaged header from one that is truly another's.
	plain, err := b.aead.Open(nil, nil, sealed[headerSize:], b.binding(boundTo))
	ours := bytes.HasPrefix(sealed, b.header)
	switch {
	case ours && err == nil:
		return plain, nil
	case ours || err == nil:
		return nil, ErrAltered
	case sealed[0] != version:
		return nil, ErrFormat
	default:
		return nil, ErrOtherKey
	}
}

func (b *Box) binding(boundTo string) []byte {
	return slices.Concat(b.header, []byte(boundTo))
}
