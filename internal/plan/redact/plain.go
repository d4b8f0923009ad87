package redact

import (
	"regexp"
	"slices"
	"strings"
)

// secretWords end the names of keys that hold a secret.
var secretWords = []string{
	"password", "passwd", "passphrase", "secret", "token", "apikey", "api_key", "api-key",
	"private_key", "secret_key", "access_key", "auth_key", "authkey", "auth_ticket", "passwords", "_pass", "_pwd",
}

// The first and last lines of private keys. The PEM patterns also cover the formats of OpenSSH and ssh.com.
const (
	pemHeader   = `----[- ]BEGIN [A-Z\d ]*PRIVATE KEY[A-Z ]*[- ]----`
	pemFooter   = `----[- ]END [A-Z\d ]*[- ]----`
	puttyHeader = `PuTTY-User-Key-File-\d+:`
	puttyFooter = `Private-MAC: *\w+`
)

var (
	privateKeyHeader = regexp.MustCompile(pemHeader + "|" + puttyHeader)
	privateKeyFooter = regexp.MustCompile(pemFooter + "|" + puttyFooter)
)

// EndsPrivateKey reports whether s has the last line of a private key.
func EndsPrivateKey(s string) bool { return privateKeyFooter.MatchString(s) }

// HasPrivateKey reports whether s has the first line of a private key.
func HasPrivateKey(s string) bool {
	// This runs for every text in a plan's lists, and few of them get as far as the pattern.
	return (strings.Contains(s, "PRIVATE KEY") || strings.Contains(s, "PuTTY-")) && privateKeyHeader.MatchString(s)
}

var (
	maskPattern = regexp.MustCompile(regexp.QuoteMeta(Mask))
	secretKey   = `[\w.-]*(?:` + strings.Join(secretWords, "|") + `)`
	quotedValue = `"((?:[^"\\\n]|\\.)+)"|'((?:[^'\n]|'')+)'`
	listedLogin = regexp.MustCompile(`^[\s-]*["']?[\w.-]+:(\S.*?)["']?\s*$`)
	blockHeader = regexp.MustCompile(`(?i)^[\s-]*` + secretKey + `:\s*([|>][+\d-]*)?\s*$`)
)

// A pattern's groups are secret. It is tried only on text that has one of its hints.
var patterns = []struct {
	hints []string
	*regexp.Regexp
}{
	{[]string{"private key"}, regexp.MustCompile(`(?s)(` + pemHeader + `.*?(?:` + pemFooter + `|\z))`)},
	{[]string{"putty-"}, regexp.MustCompile(`(?s)(` + puttyHeader + `.*?(?:` + puttyFooter + `|\z))`)},
	// Hashes as crypt(3) writes them.
	{[]string{"$"}, regexp.MustCompile(`(\$(?:1|2[abxy]?|5|6|7|g?y|apr1|argon2i?d?)\$[\w./+=,$-]{12,})`)},
	// The password in a URL.
	{[]string{"://"}, regexp.MustCompile(`://[^\s/:@]*:([^\s/]+)@`)},
	{[]string{"!"}, regexp.MustCompile(`@[\w.-]+![\w.-]+=([\w-]{8,})`)},
	{[]string{"authorization"}, regexp.MustCompile(`(?i)authorization:\s*(?:bearer|basic|token)\s+([\w.~+/=-]+)`)},
	{[]string{"chpasswd"}, regexp.MustCompile(`[\w.-]+:([^\s"']+)["']?\s*\|\s*(?:sudo\s+)?chpasswd`)},
	// On a command line.
	{[]string{"--", "sshpass"}, regexp.MustCompile(
		`(?i)(?:(?:^|\s)--` + secretKey + `|\bsshpass +-p) +(?:` + quotedValue + `|([^\s"'$<-]\S*))`)},
	// A quoted value after a key, in any syntax; then bare values in a shell, a
	// query and YAML. In YAML the key opens the line, unlike in "bad token: expired".
	{secretWords, regexp.MustCompile(`(?i)` + secretKey + `["']?[ \t]*[:=][ \t]*(?:` + quotedValue + `)`)},
	{secretWords, regexp.MustCompile(`(?i)` + secretKey + `(?:=([^\s"'&]+)|\\":\s*\\"(.+?)\\")`)},
	{secretWords, regexp.MustCompile(
		`(?im)^[ \t#-]*["']?` + secretKey + `["']?(?::|[ \t]+=)[ \t]+([^\s"'|>{\[][^\r\n]*)`)},
	{secretWords, regexp.MustCompile(`(?i)\\n[ -]*` + secretKey + `: +([^\s"'|>{\[\\][^\s\\"]*)`)},
	{secretWords, regexp.MustCompile(`(?i)[{,][ \t]*` + secretKey + `:[ \t]+([^\s"'{\[][^,}\r\n]*)[,}]`)},
}

// SecretName reports whether a key or variable with this name plainly holds a secret.
func SecretName(name string) bool {
	// This runs for every value of a plan, so it compares only the words that end in the same letter.
	const lowerCase = 0x20
	if name == "" {
		return false
	}
	for _, word := range secretWordsByEnd[name[len(name)-1]|lowerCase] {
		if start := len(name) - len(word); start >= 0 && strings.EqualFold(name[start:], word) {
			return true
		}
	}
	return false
}

var secretWordsByEnd = func() (byEnd [256][]string) {
	for _, word := range secretWords {
		last := word[len(word)-1]
		byEnd[last] = append(byEnd[last], word)
	}
	return byEnd
}()

var flag = regexp.MustCompile(`^(?i:true|false|null|yes|no)\s*$`)

// plainSecrets finds the secrets that can be recognized by their format or by the name of their key.
func plainSecrets(s string) []span {
	if !strings.ContainsAny(s, ":=$ ") {
		return nil
	}
	lower := strings.ToLower(s)
	present := func(hint string) bool { return strings.Contains(lower, hint) }
	var spans []span
	for _, p := range patterns {
		if !slices.ContainsFunc(p.hints, present) {
			continue
		}
		for _, m := range p.FindAllStringSubmatchIndex(s, -1) {
			for i := 2; i < len(m); i += 2 {
				if m[i] >= 0 && !flag.MatchString(s[m[i]:m[i+1]]) {
					spans = append(spans, span{m[i], m[i+1]})
				}
			}
		}
	}
	if strings.Contains(s, "\n") && slices.ContainsFunc(secretWords, present) {
		spans = append(spans, blockSecrets(s)...)
	}
	return spans
}

// blockSecrets finds secrets on the lines below a YAML key: all of a block
// scalar, and the user:password lines of cloud-init's chpasswd.
func blockSecrets(s string) []span {
	var spans []span
	offset, headerIndent, scalar := 0, -1, false
	for line := range strings.Lines(s) {
		start := offset
		offset += len(line)
		text := strings.TrimSpace(line)
		if text == "" {
			continue
		}
		indent := strings.Index(line, text)
		if indent <= headerIndent {
			headerIndent = -1
		}
		if headerIndent >= 0 && scalar {
			spans = append(spans, span{start + indent, start + indent + len(text)})
		} else if m := blockHeader.FindStringSubmatch(line); m != nil && (headerIndent < 0 || m[1] != "") {
			headerIndent, scalar = len(line)-len(strings.TrimLeft(line, " \t-")), m[1] != ""
		} else if m := listedLogin.FindStringSubmatchIndex(line); m != nil && headerIndent >= 0 {
			spans = append(spans, span{start + m[2], start + m[3]})
		}
	}
	return spans
}
