package recovery

import (
	"fmt"
	"slices"

	"github.com/planwarden/planwarden/internal/lifecycle"
	"github.com/planwarden/planwarden/internal/lifecycle/outbox"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
)

// announceFaults reports to the operator's chats, once, each included file that has a new mistake or was fixed.
func announceFaults(tx *record.Tx, s *lifecycle.Service) {
	known := tx.BrokenFiles()
	announce := func(news record.FileNews) {
		known.Told++
		name := fmt.Sprint("config:", known.Told)
		outbox.Announce(s.OperatorScope().Within(tx), name, record.News{Event: record.ChatConfig, File: &news})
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
