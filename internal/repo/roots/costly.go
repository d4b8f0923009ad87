package roots

import "github.com/hashicorp/hcl/v2/hclsyntax"

// TooCostly reports whether a file of HCL is beyond the limits within which discovery parses one.
func TooCostly(source []byte) bool {
	return len(source) > maxFileSize || tooCostly(source, hclsyntax.LexConfig)
}
