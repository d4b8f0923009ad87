package doctor

import (
	"context"
	"time"

	"github.com/planwarden/planwarden/internal/forge"
)

// checkExpiry warns of a token that expires soon. key is the token's configuration key.
func checkExpiry(ctx context.Context, f forge.Admin, subject Subject, key string) []Result {
	expiry, err := f.TokenExpiry(ctx)
	text := key + " expires on " + expiry.UTC().Format("2006-01-02 at 15:04 UTC")
	switch {
	case err != nil:
		return []Result{subject.Warn("the expiry of "+key+" cannot be read", Remedy(err, "")).Because(err)}
	case expiry.IsZero():
		return nil
	case time.Until(expiry) <= forge.ExpiryNotice:
		remedy := "Make a new token before then, set it as " + key + ", and run `planwarden reload`."
		return []Result{subject.Warn(text, remedy)}
	}
	return []Result{subject.OK("%s", text)}
}
