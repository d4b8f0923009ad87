package plan

import (
	"encoding/binary"
	"math/bits"
)

// This file scans JSON eight bytes at a time, which saves a twentieth of the time of a large review.
// A mask has the highest bit set in each byte that it selects.
const (
	wordBytes = 8
	eachByte  = 0x0101010101010101
	highBits  = 0x80 * eachByte
	lowBits   = 0x7f * eachByte
)

// scanFast does the same as scan. It leaves only the words to scan that scanWords cannot handle.
func (o *objects) scanFast(text, out []byte) (used, copied int) {
	for used < len(text) && !o.ended && o.depth <= maxDepth {
		n := copy(out[copied:], text[used:used+o.scanWords(text[used:])])
		used += n
		copied += n
		slowUsed, slowCopied := o.scan(text[used:min(len(text), used+wordBytes)], out[copied:])
		used += slowUsed
		copied += slowCopied
	}
	return used, copied
}

// scanWords follows JSON text, and returns how many bytes it has used. It stops before a word that has a
// backslash, or a blank outside a string, or that may end the object or nest too deep.
func (o *objects) scanWords(text []byte) (used int) {
	for ; used+wordBytes <= len(text) && !o.escaped && o.depth+wordBytes <= maxDepth; used += wordBytes {
		word := binary.LittleEndian.Uint64(text[used:])
		quotes := bytesEqual(word, '"')
		// A byte is inside a string if an odd number of quotes come up to it.
		inside := quotes ^ quotes<<8
		inside ^= inside << 16
		inside ^= inside << 32
		if o.inString {
			inside ^= highBits
		}
		// Setting one bit turns square brackets into braces.
		braces := word | 0x20*eachByte
		opened := bits.OnesCount64(bytesEqual(braces, '{') &^ inside)
		closed := bits.OnesCount64(bytesEqual(braces, '}') &^ inside)
		if bytesEqual(word, '\\')|bytesAtMost(word, ' ')&^inside != 0 || closed >= o.depth {
			break
		}
		o.depth += opened - closed
		o.inString = inside>>63 == 1
		o.blank = false
		o.run += wordBytes
		if inside != highBits || quotes != 0 {
			o.run = 0
		}
	}
	return used
}

// bytesEqual returns the mask of the bytes in word that are c.
func bytesEqual(word uint64, c byte) uint64 { return bytesAtMost(word^uint64(c)*eachByte, 0) }

// bytesAtMost returns the mask of the bytes in word that are at most c, which must be below 128.
func bytesAtMost(word uint64, c byte) uint64 {
	return ^(word&lowBits + uint64(0x7f-c)*eachByte | word) & highBits
}
