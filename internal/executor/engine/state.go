package engine

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"

	"github.com/planwarden/planwarden/internal/support/endpoint"
)

const localBackend = "local"

// State says where a root keeps its state.
type State struct {
	// Local is true when the state would be lost with the checkout.
	Local bool
	// Key identifies the state. It does not depend on the credentials, and holds no secret.
	Key string
}

// State returns where the root keeps its state. Call it after Init.
func (s *Session) State() (State, error) {
	b := s.backend
	if b == nil {
		return State{}, errors.New("the backend is not known before init")
	}
	local := b.Type == localBackend || b.Type == "inmem"
	address := b.address(s.variables(s.job.Managed.applyEnv()), s.workspace)
	if local {
		address = append(address, s.rootDir())
	}
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", address))
	return State{Local: local, Key: fmt.Sprintf("%s-%x", b.family(), sum[:16])}, nil
}

// backend is the engine's record of the backend, in which variables and flags are already resolved.
type backend struct {
	Type   string         `json:"type"`
	Config map[string]any `json:"config"`
}

func (s *Session) readBackend() (*backend, error) {
	var record struct {
		Backend *backend `json:"backend"`
	}
	var data []byte
	err := s.inside(s.backendRecord(), into(&data, maxSource))
	if err == nil {
		err = json.Unmarshal(data, &record)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("read the engine's record of the backend: %w", err)
	}
	return cmp.Or(record.Backend, &backend{Type: localBackend}), nil
}

// family returns the backend's type. It returns "remote" for "cloud" too, since both reach the same states.
func (b *backend) family() string {
	if b.Type == "cloud" {
		return "remote"
	}
	return b.Type
}

// address lists the settings that locate the state, without any credentials.
func (b *backend) address(env environment, workspace string) []string {
	switch b.family() {
	case "http":
		return []string{endpoint.Location(cmp.Or(b.get("address"), env["TF_HTTP_ADDRESS"]))}
	case "s3":
		server := cmp.Or(b.get("endpoints", "s3"), b.get("endpoint"),
			env["AWS_ENDPOINT_URL_S3"], env["AWS_S3_ENDPOINT"], env["AWS_ENDPOINT_URL"])
		key := b.get("key")
		if workspace != defaultWorkspace {
			key = path.Join(cmp.Or(b.get("workspace_key_prefix"), "env:"), workspace, key)
		}
		return []string{endpoint.Location(server), b.get("bucket"), key}
	case "pg":
		return []string{
			endpoint.Database(cmp.Or(b.get("conn_str"), env["PG_CONN_STR"]), env),
			cmp.Or(b.get("schema_name"), env["PG_SCHEMA_NAME"], "terraform_remote_state"),
			cmp.Or(b.get("table_name"), env["PG_TABLE_NAME"], "states"), workspace,
		}
	case "consul":
		return []string{endpoint.Location(cmp.Or(b.get("address"), env["CONSUL_HTTP_ADDR"])), b.get("path"), workspace}
	case "kubernetes":
		return []string{
			endpoint.Location(cmp.Or(b.get("host"), env["KUBE_HOST"])),
			cmp.Or(b.get("config_context"), env["KUBE_CTX"]),
			cmp.Or(b.get("namespace"), env["KUBE_NAMESPACE"], "default"), b.get("secret_suffix"), workspace,
		}
	case "remote":
		return []string{
			endpoint.Location(cmp.Or(b.get("hostname"), env["TF_CLOUD_HOSTNAME"], "app.terraform.io")),
			cmp.Or(b.get("organization"), env["TF_CLOUD_ORGANIZATION"]),
			cmp.Or(b.get("workspaces", "name"), b.get("workspaces", "prefix")+workspace),
		}
	default: // The object stores: azurerm, cos, gcs, oci, oss.
		return []string{
			b.get("storage_account_name"), b.get("container_name"), b.get("namespace"),
			b.get("bucket"), strings.Trim(b.get("prefix"), "/"), b.get("key"), workspace,
		}
	}
}

// get returns the string under the nested keys, or "".
func (b *backend) get(keys ...string) string {
	var value any = b.Config
	for _, key := range keys {
		if blocks, ok := value.([]any); ok && len(blocks) > 0 {
			value = blocks[0]
		}
		object, _ := value.(map[string]any)
		value = object[key]
	}
	text, _ := value.(string)
	return text
}
