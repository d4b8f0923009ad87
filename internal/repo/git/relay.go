package git

import (
	"bufio"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"net/http"
	"strconv"

	"github.com/planwarden/planwarden/internal/forge"
)

// RelayFailureHeader is the HTTP header in which a relay says why it cannot send an LFS object.
const RelayFailureHeader = "Planwarden-Failure"

// heldBack is how much of an LFS object a relay reads before it sends any.
const heldBack = 1 << 20

// Relay is a server that fetches submodules and LFS objects for a host that cannot reach them.
// It has a repository's LFS objects at that repository's address, followed by /lfs/OID/SIZE.
type Relay struct {
	// Sites are the relay's own, for Access.Sites. It allows no others.
	Sites []Site
	// Remote returns how to reach, through the relay, what the relay reaches at an address.
	// With anonymous, the relay is to use no credential.
	Remote func(address string, anonymous bool) forge.Remote
}

// route returns the way to a submodule. Without a relay, that is the direct one.
func (r *Relay) route(direct forge.Remote) forge.Remote {
	if r == nil {
		return direct
	}
	return r.Remote(direct.URL, direct.Authorization == "")
}

// downloadRelayed writes at most one byte more than the file has.
func (s lfsServer) downloadRelayed(ctx context.Context, n *node, w io.Writer) error {
	get := lfsRequest{
		method: http.MethodGet, address: s.repo.JoinPath("lfs", n.id, strconv.FormatInt(n.size, 10)),
		header: http.Header{"Authorization": {s.authorization}}, relayed: true,
	}
	_, err := s.transfer(ctx, get, w, n.size+1)
	return err
}

// LocateSubmodule returns how a relay reaches the submodule at an absolute address, or why that is not allowed.
// The credential is that of a site, and never the forge's.
func LocateSubmodule(address, forgeURL string, sites []Site) (forge.Remote, error) {
	return locate(address, "", forgeURL, sites)
}

// RelayLFS copies one of a repository's LFS objects. It holds the first megabyte back until more follows, or until the
// content has matched its ID. So a link to some other page on the relay's network does not leak that page.
func RelayLFS(
	ctx context.Context, transport http.RoundTripper, remote forge.Remote, oid string, size int64, w io.Writer,
) error {
	server, err := newLFSServer(remote, transport)
	if err != nil {
		return err
	}
	answers, err := server.ask(ctx, []*node{{id: oid, size: size}})
	if err != nil {
		return err
	}
	hash, held := sha256.New(), bufio.NewWriterSize(w, heldBack)
	if err := server.download(ctx, answers[oid], size, io.MultiWriter(hash, held)); err != nil {
		return err
	}
	if hex.EncodeToString(hash.Sum(nil)) != oid {
		return errors.New("the LFS server sent other content than its pointer names")
	}
	return held.Flush()
}
