// Package itop is a fake of iTop's REST service. It keeps tickets, changes and a CMDB,
// and refuses what the recordings of a real iTop in testdata show it to refuse.
package itop

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
	"time"
	_ "time/tzdata" // The site has a zone, also on a host without a zone database.
)

// The account and the organizations that the fake knows.
const (
	User     = "planwarden"
	Password = "Example-pw-1234"
	Token    = "EXAMPLE-TOKEN"
	Org      = "Demo"
	OtherOrg = "IT Department"
)

// Ticket is a ticket as iTop stores it.
type Ticket struct {
	Class string
	ID    string
	Ref   string
	Title string
	// Description is HTML, after iTop's filter.
	Description string
	// Priority is "1" to "4".
	Priority string
	// Fields holds every attribute, the above too.
	Fields map[string]string
	// Log is the public log, or the private one of a change, oldest first, in plain text.
	Log         []string
	Attachments []Attachment
	// Machines are the names of the linked virtual machines.
	Machines []string
}

// Attachment is a file of a ticket.
type Attachment struct{ Name, Type, Data string }

// Server is an iTop site with the ITIL data model.
type Server struct {
	People

	mu      sync.Mutex
	tickets []Ticket
	// others holds all objects except tickets, by class.
	others map[string][]row
	// impacts has the ids of the items that depend on an item, directly or not.
	impacts  map[string][]string
	accounts []account
	zone     *time.Location
	// writes counts what was created or changed.
	writes      int
	refs        int
	newTickets  int
	newItems    int
	simple      bool
	maintenance bool
	readOnly    bool
	// lose holds the classes whose next write gets no reply. "" stands for any class.
	lose map[string]bool
}

// New starts a site on loopback that ends with the test.
func New(t testing.TB) *Server {
	t.Helper()
	s := &Server{People: People{T: t}, others: stock(), accounts: stockAccounts(), lose: map[string]bool{}}
	s.SetZone("Europe/Paris")
	s.addStockItems()
	s.listProfiles()
	mux := http.NewServeMux()
	mux.HandleFunc("POST /webservices/rest.php", s.serve)
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	s.Site = server.URL
	return s
}

// URL is the value for itop.url.
func (s *Server) URL() string { return s.Site }

// Tickets returns the incidents and requests, oldest first.
func (s *Server) Tickets() []Ticket { return slices.DeleteFunc(s.allTickets(), Ticket.isChange) }

// Changes returns the changes, oldest first. Fields["status"] says how far each has come.
func (s *Server) Changes() []Ticket {
	return slices.DeleteFunc(s.allTickets(), func(t Ticket) bool { return !t.isChange() })
}

// Writes counts the calls that have created or changed something.
func (s *Server) Writes() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.writes
}

// SetZone sets the time zone of the site's dates. A new site has iTop's default, Europe/Paris.
func (s *Server) SetZone(name string) {
	zone, err := time.LoadLocation(name)
	if err != nil {
		s.T.Fatal(err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.zone = zone
}

func (s *Server) allTickets() []Ticket {
	s.mu.Lock()
	defer s.mu.Unlock()
	tickets := slices.Clone(s.tickets)
	for i := range tickets {
		tickets[i].Fields = maps.Clone(tickets[i].Fields)
	}
	return tickets
}

// Resolve resolves the ticket with a ref, as an agent would.
func (s *Server) Resolve(ref string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, t := range s.tickets {
		if t.Ref == ref {
			t.Fields["status"], t.Fields["operational_status"] = "resolved", "resolved"
		}
	}
}

// UseSimpleModel makes this a site of iTop's default setup, with no Incident class and with simple changes.
func (s *Server) UseSimpleModel() { s.set(&s.simple, true) }

// SetMaintenance makes every call get HTTP 503, or ends that.
func (s *Server) SetMaintenance(on bool) { s.set(&s.maintenance, on) }

// SetReadOnly makes every write get code 1, or ends that.
func (s *Server) SetReadOnly(on bool) { s.set(&s.readOnly, on) }

// LoseNextReply drops the connection once the next write has been made.
func (s *Server) LoseNextReply() { s.LoseNextReplyTo("") }

// LoseNextReplyTo is LoseNextReply for a write to an object of one class.
func (s *Server) LoseNextReplyTo(class string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lose[class] = true
}

func (s *Server) set(flag *bool, on bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	*flag = on
}

type answer struct {
	Code    int               `json:"code"`
	Message string            `json:"message"`
	Objects map[string]object `json:"objects"`
}

type object struct {
	Class  string `json:"class"`
	Key    string `json:"key"`
	Fields row    `json:"fields"`
}

type operation struct {
	Operation    string  `json:"operation"`
	Class        string  `json:"class"`
	Key          any     `json:"key"`
	Comment      *string `json:"comment"`
	OutputFields string  `json:"output_fields"`
	Fields       row     `json:"fields"`
	Stimulus     string  `json:"stimulus"`
	Relation     string  `json:"relation"`
	// account is who makes the call.
	account account
}

func refuse(code int, format string, args ...any) answer {
	return answer{Code: code, Message: "Error: " + fmt.Sprintf(format, args...)}
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	w.Header().Set("Content-Type", "application/json")
	if s.maintenance {
		w.WriteHeader(http.StatusServiceUnavailable)
		const body = `{"data":[{"code":100,"message":"This application is currently under maintenance."}],"scripts":[]}`
		_, _ = w.Write([]byte(body))
		return
	}
	var op operation
	before := s.writes
	reply := s.answer(r, &op)
	for _, class := range []string{"", op.Class} {
		if s.lose[class] && s.writes > before {
			delete(s.lose, class)
			panic(http.ErrAbortHandler)
		}
	}
	_ = json.NewEncoder(w).Encode(reply) // the client may have gone
}

func (s *Server) answer(r *http.Request, op *operation) answer {
	caller := s.login(r)
	switch data := r.PostFormValue("json_data"); {
	case caller == nil:
		return refuse(1, "Invalid login")
	case r.PostFormValue("version") == "":
		return refuse(2, "Missing parameter 'version' (e.g. '1.0')")
	case data == "":
		return refuse(3, "Missing parameter 'json_data'")
	case json.Unmarshal([]byte(data), op) != nil:
		return refuse(4, "Parameter json_data is not a valid JSON structure")
	case r.PostFormValue("version") != "1.3":
		return refuse(10, "There is no service available for version '%s'", r.PostFormValue("version"))
	case op.Operation == "list_operations":
		return answer{Message: "Operations: 7"}
	}
	op.account = *caller
	return s.operate(*op)
}

var (
	reads  = []string{"core/get", "core/get_related"}
	writes = []string{"core/create", "core/update", "core/apply_stimulus", "core/delete"}
)

func (s *Server) operate(op operation) answer {
	isWrite := slices.Contains(writes, op.Operation)
	switch unknown := s.unknownAttribute(op); {
	case !isWrite && !slices.Contains(reads, op.Operation):
		return refuse(11, "Unknown verb '%s' in version '1.3'", op.Operation)
	case s.attributes(op.Class) == nil:
		return refuse(100, "class: '%s' is not a valid class'", op.Class)
	case isWrite && op.Comment == nil:
		return refuse(100, "Missing parameter 'comment'")
	case unknown.Code != 0:
		return unknown
	case !op.account.mayRead(op.Class), isWrite && (s.readOnly || !op.account.mayWrite(op.Class)):
		return refuse(1, "The current user does not have enough permissions for data of class %s", op.Class)
	case op.Operation == "core/create":
		return s.create(op)
	case isWrite && op.Class == userClass:
		return s.setProfiles(op)
	}
	found, refusal := s.find(op)
	switch {
	case refusal.Code != 0:
		return refusal
	case op.Operation == "core/get":
		return show(op, found...)
	case op.Operation == "core/get_related":
		return s.related(op, found)
	case len(found) != 1:
		return refuse(100, "Invalid object %s::%v", op.Class, op.Key)
	}
	return s.write(op, found[0])
}

func (s *Server) create(op operation) answer {
	switch {
	case op.Class == attachmentClass:
		return s.attach(op)
	case op.Class == linkClass:
		return s.link(op)
	case slices.Contains(itemClasses, op.Class):
		return s.writeItem(op, nil)
	case s.changeAttributes(op.Class) != nil:
		return s.createChange(op)
	}
	return s.createTicket(op)
}

// write updates or deletes an object that exists.
func (s *Server) write(op operation, found row) answer {
	if slices.Contains(itemClasses, op.Class) {
		if op.Operation != "core/update" {
			return refuse(1, "the fake only creates and updates items")
		}
		return s.writeItem(op, found)
	}
	t := s.ticket(found["id"])
	switch {
	case t == nil || t.Class != found["finalclass"]:
		return refuse(100, "the fake updates tickets and items alone")
	case op.Operation == "core/delete" && !op.account.hasAny():
		return refuse(1, "The current user does not have enough permissions for deleting data of class %s", op.Class)
	case op.Operation == "core/delete":
		s.tickets = slices.DeleteFunc(s.tickets, func(other Ticket) bool { return other.ID == found["id"] })
		s.writes++
		op.OutputFields = "id,friendlyname"
		return show(op, found)
	case len(op.Fields) == 1 && op.Fields[t.logName()] != nil:
		return s.updateLog(op, t)
	case t.isChange():
		return s.updateChange(op, t)
	case len(op.Fields) == 1 && op.Fields["parent_change_id"] != nil:
		return s.setParentChange(op, t)
	}
	return refuse(100, "the fake updates the public_log and the parent_change_id of a ticket alone")
}
