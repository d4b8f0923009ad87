package proxmox

import (
	"cmp"
	"fmt"
	"slices"
	"time"
)

type task struct {
	upid, node, user, kind string
	vmid                   int
	began                  time.Time
	log                    []string
	// finish does the work of a long task, when its status is asked for the second time.
	finish func()
	polls  int
	// exit is empty while it runs.
	exit string
}

// addTask adds a task that is running.
func (s *Server) addTask(node, user, kind string, vmid int) *task {
	// Tasks and archives are dated by the second, and tests are faster than that.
	began := time.Now().Truncate(time.Second)
	if n := len(s.tasks); n > 0 && !began.After(s.tasks[n-1].began) {
		began = s.tasks[n-1].began.Add(time.Second)
	}
	upid := fmt.Sprintf("UPID:%s:%08X:00000001:%08X:%s:%d:%s:", node, len(s.tasks)+1, began.Unix(), kind, vmid, user)
	t := &task{upid: upid, node: node, user: user, kind: kind, vmid: vmid, began: began}
	s.tasks = append(s.tasks, t)
	return t
}

// ended returns the UPID of a short task, which has failed if there is a reason.
func (s *Server) ended(c call, kind string, vmid int, reason string) string {
	t := s.addTask(c.node(), c.user, kind, vmid)
	t.end(reason)
	return t.upid
}

// end ends a task, as failed if there is a reason.
func (t *task) end(reason string) {
	t.exit = cmp.Or(reason, "OK")
	if reason == "" {
		t.log = append(t.log, "TASK OK")
	} else {
		t.log = append(t.log, "TASK ERROR: "+reason)
	}
}

func (t *task) row() row {
	return row{
		"upid": t.upid, "node": t.node, "type": t.kind, "id": fmt.Sprint(t.vmid), "user": t.user,
		"pid": 1, "starttime": t.began.Unix(),
	}
}

// sees reports whether the caller may look at a task.
func (s *Server) sees(c call, t *task) bool {
	return t.user == c.user || s.may(c, "/nodes/"+t.node, "Sys.Audit")
}

// listTasks lists the newest first, and by default only those that have ended.
func (s *Server) listTasks(c call) (any, *failure) {
	rows := []row{}
	for _, t := range slices.Backward(s.tasks) {
		asked := t.node == c.node() && t.kind == cmp.Or(c.FormValue("typefilter"), t.kind) &&
			t.vmid == cmp.Or(atoi(c.FormValue("vmid")), t.vmid) && (t.exit != "" || c.FormValue("source") == "all") &&
			t.began.Unix() >= int64(atoi(c.FormValue("since")))
		if !asked || !s.sees(c, t) {
			continue
		}
		r := t.row()
		if t.exit != "" {
			r["status"], r["endtime"] = t.exit, t.began.Unix()
		}
		rows = append(rows, r)
	}
	return rows[:min(len(rows), cmp.Or(atoi(c.FormValue("limit")), 50))], nil
}

func (s *Server) onTask(handle func(call, *task) any) handler {
	return func(c call) (any, *failure) {
		i := slices.IndexFunc(s.tasks, func(t *task) bool { return t.upid == c.PathValue("upid") })
		if i < 0 {
			return nil, badParameter("upid", "no such task")
		}
		if s.tasks[i].node != c.node() {
			return nil, badParameter("node", "task is on another node")
		}
		if !s.sees(c, s.tasks[i]) {
			return nil, forbidden("/nodes/" + c.node() + ", Sys.Audit")
		}
		return handle(c, s.tasks[i]), nil
	}
}

func taskStatus(_ call, t *task) any {
	t.polls++
	if t.exit == "" && t.polls > 1 {
		t.finish()
	}
	r := t.row()
	r["status"] = "running"
	if t.exit != "" {
		r["status"], r["exitstatus"] = "stopped", t.exit
	}
	return r
}

func taskLog(c call, t *task) any {
	rows := []row{}
	start := min(atoi(c.FormValue("start")), len(t.log))
	for i, line := range t.log[start:min(len(t.log), start+cmp.Or(atoi(c.FormValue("limit")), 50))] {
		rows = append(rows, row{"n": start + i + 1, "t": line})
	}
	return rows
}

func stopTask(_ call, t *task) any {
	t.exit = cmp.Or(t.exit, "interrupted by signal")
	return nil
}
