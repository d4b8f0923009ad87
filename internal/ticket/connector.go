package ticket

import (
	"net/http"

	"github.com/planwarden/planwarden/internal/config"
)

// Connector makes adapters that share an HTTP client.
type Connector struct{ Client *http.Client }

// System is Connect.
func (c Connector) System(target Target) System { return Connect(target, c.Client) }

// Changes is ConnectChanges.
func (c Connector) Changes(site *config.ITop) Changes { return ConnectChanges(site, c.Client) }

// CMDB is ConnectCMDB.
func (c Connector) CMDB(site *config.ITop) CMDB { return ConnectCMDB(site, c.Client) }
