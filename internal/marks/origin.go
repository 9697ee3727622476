package marks

import (
	"bytes"
	"compress/zlib"
	"encoding/base32"
	"encoding/json"
	"io"
	"strconv"
	"strings"
)

// OriginPrefix, with a number from 1, holds the parts of what ran before an unfinished rollout began. It is on
// a fleet, a stand-in or a Platform9 cluster. Joined, the parts are JSON, compressed with zlib, in lower-case base 32.
const OriginPrefix = "fleetpool-origin-"

// The longest value of a Kubernetes label, which suits every system, and of a tag at EC2.
const (
	LabelWidth = 63
	TagWidth   = 256
)

const maxOriginBytes = 1 << 20

var originEncoding = base32.NewEncoding("abcdefghijklmnopqrstuvwxyz234567").WithPadding(base32.NoPadding)

// IsOrigin reports whether the key is that of a part.
func IsOrigin(key string) bool { return strings.HasPrefix(key, OriginPrefix) }

// Origin is the text of all the parts. It is empty if there are none.
type Origin string

// PackOrigin takes plain data.
func PackOrigin(data any) Origin {
	var packed bytes.Buffer
	w := zlib.NewWriter(&packed)
	// Plain data always encodes, and a buffer takes every write.
	_ = json.NewEncoder(w).Encode(data)
	_ = w.Close()
	return Origin(originEncoding.EncodeToString(packed.Bytes()))
}

// Unpack reports false if there is none, or if someone has garbled it.
func (o Origin) Unpack(into any) bool {
	r, err := zlib.NewReader(base32.NewDecoder(originEncoding, strings.NewReader(string(o))))
	if err != nil {
		return false
	}
	text, err := io.ReadAll(io.LimitReader(r, maxOriginBytes))
	return err == nil && json.Unmarshal(text, into) == nil
}

// Parts gives the entries that hold it, by key.
func (o Origin) Parts(width int) map[string]string {
	parts := map[string]string{}
	for text := string(o); text != ""; text = text[min(width, len(text)):] {
		parts[OriginPrefix+strconv.Itoa(len(parts)+1)] = text[:min(width, len(text))]
	}
	return parts
}

// OriginIn joins the parts among an object's labels or tags.
func OriginIn(entries map[string]string) Origin {
	var text strings.Builder
	for n := 1; entries[OriginPrefix+strconv.Itoa(n)] != ""; n++ {
		text.WriteString(entries[OriginPrefix+strconv.Itoa(n)])
	}
	return Origin(text.String())
}
