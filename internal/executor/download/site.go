package download

import (
	"context"
	"fmt"
	"io"
	"net/http"
)

// maxFile is several times the size of any release.
const maxFile = 512 << 20

// site is the server from which a program's releases are downloaded.
type site struct {
	client *http.Client
	// mirror, if set, replaces the publisher's URLs. key, if set, replaces the publisher's public key.
	mirror, key string
}

// get downloads the file at a URL into a writer.
func (s site) get(ctx context.Context, address string, to io.Writer) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return err
	}
	response, err := s.client.Do(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s returned HTTP %d", address, response.StatusCode)
	}
	if _, err := io.Copy(to, http.MaxBytesReader(nil, response.Body, maxFile)); err != nil {
		return fmt.Errorf("read %s: %w", address, err)
	}
	return nil
}
