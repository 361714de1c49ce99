package journal

import (
	"crypto/sha256"
	"fmt"
	"strings"

	"cli-bridge/builtins/effect"
)

// EntryKey identifies an effect by its request, and not by its position in the
// script, so that an edited script can reuse results. Its CBOR keys are stored.
type EntryKey struct {
	Hash    string `cbor:"Key"`
	Ordinal int    // the index among the run's requests with this Hash
}

// WithStep returns the key of a part of the effect that has its own journal entry. Step names are stored.
func (k EntryKey) WithStep(name string) EntryKey { return EntryKey{k.Hash + "/" + name, k.Ordinal} }

func (k EntryKey) isStep() bool { return strings.Contains(k.Hash, "/") }

// HashRequest returns the Hash of an effect. keyContext is the result of [Executor.KeyContext].
func HashRequest(request effect.Request, keyContext []string) string {
	normalized, _ := request.Normalize()
	hash := sha256.New()
	_ = effect.NewEncoder(hash).Encode(struct { // the request was decoded from CBOR, so it can be encoded
		Request effect.Request
		Context []string `cbor:",omitempty"`
	}{normalized, keyContext})
	return fmt.Sprintf("%.16x", hash.Sum(nil))
}
