package hub

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/renderer/html"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/executor"
	"github.com/planwarden/planwarden/internal/executor/agent/protocol"
	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/lifecycle/drift"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/lifecycle/view"
	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/internal/plan/cluster"
	"github.com/planwarden/planwarden/internal/report/message"
	"github.com/planwarden/planwarden/internal/testbed/sample"
	"github.com/planwarden/planwarden/rules"
)

// inventor makes values of any type, with texts that mean something to a forge.
type inventor struct {
	*rand.Rand
	// addresses are few, so that changes, findings and losses meet.
	addresses []string
}

// vocabulary has the values of the fields and types that are no free text.
var vocabulary = map[string][]string{
	"Action": {
		"create",
		"update",
		"replace",
		"replace",
		"delete",
		"forget",
		"import",
		"move",
		"unknown",
		"no-op",
		"",
		"odd",
	},
	"Alteration": {"", "", "template", "imported_hardware", "odd"},
	"GuestKind":  {"VM", "container", "", "odd"},
	"Status":     {"done", "failed", "begun", "not_started", "", "odd"},
	"StopReason": {"", "", "cancel", "shutdown", "timeout", "log", "odd"},
	"BackupFaultKind": {
		"failed",
		"timed-out",
		"no-archive",
		"unanswered",
		"no-vmid",
		"hidden",
		"elsewhere",
		"other-guest",
		"",
		"odd",
	},
	"RestoreStage":     {"waiting", "archive", "places", "state", "start", "done", "failed", "", "odd"},
	"Attribute.Syntax": {"", "JSON", "YAML", "odd"},
	"Claim.What":       {"VMID", "address", "odd"},
	"Finding.Rule":     {"replace", "destroy", "drift", "recreate-empty", "", "odd"},
	"Hook.When":        {"before_plan", "before_apply", "after_apply", "odd"},
	"Plan.Digest":      {"d"},
	"Plan.Locks":       {"state:a", "group:`@all` <img src=x>"},
}

// text names its field, so that a failure tells which one was not escaped.
func (in inventor) text(field string) string {
	if in.IntN(4) == 0 {
		return []string{"", " ", "a", "101", "`", "\n"}[in.IntN(6)]
	}
	attacks := []string{
		"\n/close ", "\n\n/close ", "\r/close ", " @all ", "<img src=x> ", "\n" + forge.Marker("summary") + "\n",
		"<!--\tplan\x00warden:summary -->", "[a](https://evil.example) ",
	}
	breakers := []string{"", "", "`", "``", "\n```\n", "\n~~~\n", "|", "</details>", `"]`, "\\"}
	text := breakers[in.IntN(len(breakers))] + attacks[in.IntN(len(attacks))] + field + breakers[in.IntN(len(breakers))]
	return strings.Repeat(text, 1+in.IntN(2))
}

func (in inventor) fill(v reflect.Value, field string) {
	switch v.Kind() {
	case reflect.String:
		v.SetString(in.string(v.Type(), field))
	case reflect.Bool:
		v.SetBool(in.IntN(3) == 0)
	case reflect.Int, reflect.Int64:
		v.SetInt([]int64{0, 1, 3, -1, 1<<63 - 1, -1 << 63}[in.IntN(6)])
		if v.Type() == reflect.TypeFor[rules.Severity]() {
			v.SetInt(in.Int64N(int64(rules.Block) + 1))
		}
	case reflect.Pointer:
		// An invented inventory would have the whole answer refused.
		if in.IntN(4) > 0 && !strings.HasSuffix(field, ".Inventory") {
			v.Set(reflect.New(v.Type().Elem()))
			in.fill(v.Elem(), field)
		}
	case reflect.Slice:
		count := in.IntN(4)
		v.Set(reflect.MakeSlice(v.Type(), count, count))
		for i := range count {
			in.fill(v.Index(i), field)
		}
	case reflect.Struct:
		for member, value := range v.Fields() {
			if member.IsExported() {
				in.fill(value, v.Type().Name()+"."+member.Name)
			}
		}
	default: // Maps and bytes reach no reader.
	}
}

func (in inventor) string(kind reflect.Type, field string) string {
	words := append(vocabulary[kind.Name()], vocabulary[field]...)
	switch {
	case len(words) > 0 && in.IntN(200) > 0:
		return words[in.IntN(len(words))]
	case len(words) == 0 && kind.Name() != "string":
		return "odd"
	case field == "Attribute.Lines" && in.IntN(200) > 0:
		return string("-+! #"[in.IntN(5)]) + in.text(field)
	case strings.HasSuffix(field, ".Address") && in.IntN(8) > 0:
		return in.addresses[in.IntN(len(in.addresses))]
	}
	return in.text(field)
}

func invent[T any](in inventor) (value T) {
	in.fill(reflect.ValueOf(&value).Elem(), "value")
	return value
}

// story is a request whose records hold whatever the hub has let through of an inventor's.
type story struct {
	inventor
	agent *script
	run   executor.Run
	plan  *record.Plan
	log   record.Log
	runs  []*record.Run
}

func (s *story) addRun(phase record.Phase) *record.Run {
	run := &record.Run{ID: int64(len(s.runs) + 1), Phase: phase, Received: time.Now(), Started: time.Now()}
	s.runs = append(s.runs, run)
	return run
}

// apply backs the plan's guests up, and applies it.
func (s *story) apply(ctx context.Context) {
	step := executor.Step{Plan: s.plan}
	backups := executor.Backups{Save: func(context.Context) error { return nil }}
	var told []record.Backup
	for _, address := range s.addresses {
		backups.List = append(
			backups.List,
			&record.Backup{Root: job.Root, Loss: cluster.Loss{Address: address}, State: record.BackupWaiting},
		)
		backup := invent[record.Backup](s.inventor)
		backup.Address = address
		backup.State = []record.BackupState{
			record.BackupDone, record.BackupDone, record.BackupRunning, record.BackupStopped,
		}[s.IntN(4)]
		told = append(told, backup)
	}
	refusal := record.Refusal{
		Kind:   []record.RefusalKind{record.RefuseBackupFailed, record.RefuseBackupUnstopped}[s.IntN(2)],
		Backup: invent[*record.BackupFault](s.inventor), Reason: s.text("Refusal.Reason"),
	}
	refused := s.addRun(record.Refused)
	refused.Refusals, _ = answering(
		s.agent,
		[]record.Refusal{refusal},
		func() ([]record.Refusal, error) { return s.run.BackUp(ctx, backups) },
		callback{string(protocol.SaveBackups), told},
	)
	refused.Refusals = append(refused.Refusals, s.unprepared(ctx, step)...)
	refused.Backups.List = backups.List
	s.addRun(record.Preparing).Backups.List = backups.List

	sent := invent[record.Outcome](s.inventor)
	sent.Ledger.Entries = nil
	for range s.plan.Review.Changes {
		sent.Ledger.Entries = append(sent.Ledger.Entries, invent[plan.Entry](s.inventor))
	}
	outcome, err := answering(s.agent, sent, func() (record.Outcome, error) { return s.run.Outcome(ctx, step) })
	if err != nil {
		return
	}
	s.log = outcome.Log
	check, err := answering(
		s.agent,
		invent[record.Check](s.inventor),
		func() (record.Check, error) { return s.run.Check(ctx, step) },
	)
	for _, phase := range []record.Phase{
		record.Started, record.Succeeded, record.Interrupted, record.Unknown, record.Failed,
	} {
		applied := &record.Step{
			Root:          job.Root,
			Plan:          s.plan.ID,
			Phase:         phase,
			Counts:        s.plan.Review.Counts,
			Ledger:        outcome.Ledger,
			Stopped:       outcome.Stopped,
			StateLock:     outcome.StateLock,
			ErroredState:  outcome.ErroredState,
			LockUnchecked: outcome.LockUnchecked,
		}
		for _, hook := range s.plan.Review.Hooks {
			applied.Unfinished = append(applied.Unfinished, hook.Name)
		}
		if phase == record.Succeeded && err == nil {
			applied.Check = &check
		}
		run := s.addRun(phase)
		run.Steps, run.Backups.List = []*record.Step{applied}, backups.List
	}
}

// unprepared returns the refusals that the bot makes of an agent's errors.
func (s *story) unprepared(ctx context.Context, step executor.Step) (refusals []record.Refusal) {
	sent := invent[protocol.Error](s.inventor)
	_, err := answering(s.agent, &sent, func() (bool, error) { return s.run.Stage(ctx, step) })
	if failure, ok := errors.AsType[*executor.Failure](err); ok {
		refusals = append(refusals, record.Refusal{Kind: record.RefuseUnprepared, Errors: failure.Errors})
	}
	for _, kind := range []record.RefusalKind{
		record.RefuseError, record.RefuseBadSavedPlan, record.RefuseClusterSilent,
	} {
		refusals = append(refusals, record.Refusal{Kind: kind, Cause: err.Error()})
	}
	if len(s.plan.Guests.Needs) > 0 {
		unmet, _ := answering(
			s.agent,
			invent[[]string](s.inventor),
			func() ([]string, error) { return s.run.Unmet(ctx, s.plan) },
		)
		refusals = append(refusals, record.Refusal{Kind: record.RefuseCreateMustFail, Names: unmet})
	}
	for _, variable := range s.plan.Fixed {
		refusals = append(refusals, record.Refusal{Kind: record.RefuseFixedVariable, Subject: variable})
	}
	return append(refusals, record.Refusal{Kind: record.RefuseMocked, Roots: s.plan.Mocked})
}

func (s *story) restore(ctx context.Context, lost record.Missing) {
	guest := &record.GuestRestore{Lost: lost}
	guest.Site, _ = answering(s.agent, invent[protocol.Examined](s.inventor), func() (*record.RestoreSite, error) {
		site, _, err := s.run.Examine(ctx, executor.Restoration{})
		if err != nil {
			return nil, err
		}
		return site, nil
	})
	add := func(phase record.Phase, progress record.RestoreProgress) {
		now := *guest
		now.RestoreProgress = progress
		run := s.addRun(phase)
		run.Restore = &record.Restore{Guests: []*record.GuestRestore{&now}, Fingerprint: "abc"}
		if phase == record.Refused {
			run.Refusals = []record.Refusal{{Kind: record.RefuseOverwrite}}
		}
	}
	if guest.Site != nil && guest.Site.Displaced != nil {
		add(record.Refused, record.RestoreProgress{Stage: record.RestoreWaiting})
	}
	sent, stage := invent[record.RestoreProgress](s.inventor), s.IntN(2)
	sent.Stage = []record.RestoreStage{record.RestoreDone, record.RestoreFailed}[stage]
	last, err := answering(s.agent, sent, func() (record.RestoreProgress, error) {
		return s.run.Restore(ctx, executor.Restoration{}, func(p record.RestoreProgress) { add(record.Preparing, p) })
	}, callback{string(protocol.ReportRestore), invent[record.RestoreProgress](s.inventor)})
	if err == nil {
		add([]record.Phase{record.Succeeded, record.Failed}[stage], last)
	}
}

// losses are those that the lifecycle would note, were every change of the plan to lose its object.
func (s *story) losses(ref record.Ref) (lost []record.Missing) {
	for _, change := range s.plan.Review.Changes {
		lost = append(lost, record.Missing{
			Address: change.Address,
			Label:   change.Label(),
			Guest:   change.Guest,
			Ref:     ref,
			Run:     int64(len(s.runs)),
			Root:    job.Root,
			Cause:   record.NotReplaced,
			Archive: s.runs[0].Backups.List[0].Archive,
			Locks:   s.plan.Locks,
		})
	}
	return lost[:s.IntN(len(lost)+1)]
}

func (s *story) store(tx *record.Tx, ref record.Ref, lost []record.Missing, lastRun int64) {
	s.plan.Locks = append(s.plan.Locks, record.RootLock(ref, job.Root))
	tx.AddPlan(s.plan, nil)
	*tx.Request(ref) = record.Request{
		Ref:     ref,
		Reads:   1,
		Facts:   forge.Request{Repo: ref.Repo, Number: ref.Number, State: forge.Open},
		LastRun: lastRun,
		Roots:   []*record.Root{{Path: job.Root, State: record.RootPlanned, Plan: s.plan.ID}},
	}
	tx.Lock(record.RootLock(ref, job.Root)).Missing = lost
	for _, run := range s.runs {
		run.Ref = ref
		*tx.Run(run.Key()) = *run
		tx.NoteRun(run)
		tx.NoteRoot(run, job.Root)
		tx.SetLog(run.Key(), job.Root, s.log)
		*tx.Ticket(record.TicketKey(ref, run.ID)) = record.Ticket{
			Ref:  ref,
			ID:   run.ID,
			Run:  run.ID,
			Kind: record.IncidentTicket,
		}
	}
}

// comments returns all the Markdown that is made of the story. It makes the tickets and chat messages too,
// which are plain text until their senders escape all of it.
func (s *story) comments(tx *record.Tx, ref record.Ref) []string {
	cfg, dialect := &config.Server{}, forge.Dialect{Noun: "merge request", Sigil: "!"}
	reader := message.ReadersOf(tx, ref, dialect)
	standing := message.NewSummarizer(tx, view.Read(tx, ref, cfg, time.Now()), reader, cfg)
	thread := message.Thread{Reader: reader, Records: tx, Ref: ref, Config: cfg}
	result := drift.Judge(s.plan, nil)
	report := record.DriftReport{
		Findings: []record.DriftFinding{{Path: job.Root, Review: result.Review, Errors: result.Errors}},
	}
	comments := []string{standing.Comment(0), standing.Comment(2000)}
	if result.Review != nil || len(result.Errors) > 0 {
		_, issue := message.DriftIssue(
			message.DriftView{Check: &record.Drift{}, Report: &report, Dialect: forge.Dialect{CommentLimit: 65536}},
		)
		comments = append(comments, issue)
	}
	standing.Statuses()
	thread.Chat(&record.Chat{News: record.News{Event: record.ChatDestructivePlan, Plans: []string{s.plan.ID}}})
	for _, run := range s.runs {
		comments = append(comments, reader.Run(run))
		thread.Chat(&record.Chat{News: record.News{Run: run.ID, Phase: run.Phase}})
		thread.LogEntry(tx.Ticket(record.TicketKey(ref, run.ID)), record.LogEntry{Run: run.Key(), Phase: run.Phase})
		if run.WentWrong() && len(run.Steps) > 0 {
			thread.Ticket(&record.TicketWork{ID: run.ID}, nil)
		}
	}
	return comments
}

var (
	gfm = goldmark.New(goldmark.WithExtensions(extension.GFM), goldmark.WithRendererOptions(html.WithUnsafe()))
	// A code block is no shelter for these.
	liveInSource = regexp.MustCompile(`(?m)(^|\r)/close.*|` + forge.MarkerPrefix + `.*`)
	codeElement  = regexp.MustCompile(`(?s)<code[^>]*>.*?</code>`)
	liveInPage   = regexp.MustCompile(`(@all|<img|href="https://evil).*`)
)

// live returns what a forge would act on in a comment, or "".
func live(t *testing.T, comment string) string {
	var page bytes.Buffer
	must(t, gfm.Convert([]byte(comment), &page))
	return liveInSource.FindString(comment) + liveInPage.FindString(codeElement.ReplaceAllString(page.String(), ""))
}

func TestWhateverPassesIsRenderedAsText(t *testing.T) {
	seeds, passed := uint64(300), uint64(0)
	if testing.Short() {
		seeds = 10
	}
	r, site := newReplica(t), sample.New(t, sample.Setup{Empty: true})
	agent, admin := r.as("acme").connect("a"), site.Admin()
	for seed := range seeds {
		in := inventor{Rand: rand.New(rand.NewPCG(seed, 1))}
		in.addresses = []string{in.text("Address"), fmt.Sprintf(`module.m.vm.a["%s"]`, in.text("Address")), "vm.b"}
		told := invent[record.Plan](in)
		if told.Review != nil && in.IntN(8) > 0 {
			told.Errors = nil
		}
		made, err := agent.plan(executor.Planned{Plan: &told})
		if err != nil {
			continue
		}
		passed++
		made.Plan.ID = fmt.Sprint("plan", seed)
		var ref record.Ref
		site.Update(func(tx *record.Tx) {
			ref = tx.Identify("gitlab", forge.Repo{ID: int64(seed + 1), Path: fmt.Sprint("acme/r", seed)}, time.Now()).
				With(1)
		})
		s := &story{inventor: in, agent: agent, run: r.site("acme").Run(1), plan: made.Plan}
		var lost []record.Missing
		var lastRun int64
		if s.plan.Review != nil {
			s.apply(t.Context())
			lost, lastRun = s.losses(ref), int64(len(s.runs)*in.IntN(2))
		}
		if len(lost) > 0 {
			s.restore(t.Context(), lost[0])
		}
		site.Update(func(tx *record.Tx) { s.store(tx, ref, lost, lastRun) })
		site.Update(func(tx *record.Tx) {
			for _, comment := range s.comments(tx, ref) {
				if found := live(t, comment); found != "" {
					t.Errorf("seed %d: a forge would act on %.120q", seed, found)
				}
			}
		})
		paths := []string{"/requests/" + ref.Key(), "/roots/" + record.RootKey(ref, job.Root)}
		for _, run := range s.runs {
			paths = append(paths, "/runs/"+run.Key(), "/api/v1/runs/"+run.Key())
		}
		if seed < 10 || seed == seeds-1 {
			paths = append(paths, "/", "/roots", "/api/v1/status") // These grow with every story.
		}
		for _, path := range paths {
			page := admin.Get(path)
			if page.Status >= http.StatusInternalServerError || strings.Contains(page.Body, "<img src=x") {
				t.Errorf("seed %d: %s has HTTP %d, or markup", seed, path, page.Status)
			}
		}
	}
	if passed < seeds/2 {
		t.Errorf("only %d of %d plans have passed", passed, seeds)
	}
}
