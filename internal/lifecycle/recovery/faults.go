package recovery

import (
	"fmt"
	"maps"
	"slices"

	"github.com/planwarden/planwarden/internal/lifecycle"
	"github.com/planwarden/planwarden/internal/lifecycle/outbox"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
)

// announceFaults tells the operator's chats, once, of each included file that has broken or is fixed.
func announceFaults(tx *record.Tx, s *lifecycle.Service) {
	known := tx.BrokenFiles()
	announce := func(news record.FileNews) {
		known.Told++
		// Every effect belongs to a forge, and any will do.
		scope := s.ForgeScope(slices.Min(slices.Collect(maps.Keys(s.Config.Forges))))
		outbox.Announce(scope.Within(tx), fmt.Sprint("config:", known.Told), record.News{Event: record.ChatConfig, File: &news})
	}

	var broken []string
	for _, fault := range s.Config.Faults {
		broken = append(broken, fault.File)
		if !slices.Contains(known.Files, fault.File) {
			announce(record.FileNews{File: fault.File, Mistakes: fault.Mistakes()})
		}
	}
	for _, file := range known.Files {
		if !slices.Contains(broken, file) {
			announce(record.FileNews{File: file})
		}
	}
	known.Files = broken
}
