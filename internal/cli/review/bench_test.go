//go:build linux

package review

import (
	"bufio"
	"cmp"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	tfjson "github.com/hashicorp/terraform-json"

	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/internal/report"
	"github.com/planwarden/planwarden/internal/testbed/corpus"
)

// measureCommand re-enters the test binary, so that each measurement has a fresh heap and its own peak memory.
const measureCommand = "measure"

func TestMain(m *testing.M) {
	if len(os.Args) < 2 || os.Args[1] != measureCommand {
		os.Exit(m.Run())
	}
	start := cpuTime()
	if err := jobs[os.Args[2]](os.Args[3]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	fmt.Print(cpuTime() - start)
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // cannot fail with these arguments
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

var jobs = map[string]func(file string) error{
	"decode": func(file string) error {
		data, err := os.ReadFile(file)
		if err != nil {
			return err
		}
		return json.Unmarshal(data, new(tfjson.Plan))
	},
	"review": func(file string) error {
		result, err := Run(context.Background(), Options{Plan: file, Dir: filepath.Dir(file)})
		if err != nil {
			return err
		}
		report.Comment(report.Summary{
			Roots: []report.Root{{Path: result.Root, State: report.Planned, Review: &result.Review}},
		}, 65536)
		return result.Write(io.Discard, Output{Format: Text})
	},
	"refuse": func(file string) error {
		_, err := Run(context.Background(), Options{Plan: file, Stdin: os.Stdin})
		if !errors.Is(err, plan.ErrTooLarge) {
			return errors.Join(errors.New("the plan was not refused for its size"), err)
		}
		return nil
	},
}

type cost struct {
	cpu  time.Duration
	peak int64
}

func measure(b *testing.B, job, file string) cost {
	return costOf(b, exec.CommandContext(b.Context(), os.Args[0], measureCommand, job, file))
}

// costOf runs a job with the garbage collector's default settings, which are the product's.
func costOf(b *testing.B, cmd *exec.Cmd) cost {
	cmd.Env = append(cmd.Environ(), "GOGC=100", "GOMEMLIMIT=off")
	cmd.Stderr = os.Stderr
	out, err := cmd.Output()
	if err != nil {
		b.Fatal(err)
	}
	cpu, err := time.ParseDuration(string(out))
	if err != nil {
		b.Fatal(err)
	}
	return cost{cpu, cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss << 10}
}

func median(costs []cost) time.Duration {
	slices.SortFunc(costs, func(a, b cost) int { return cmp.Compare(a.cpu, b.cpu) })
	return costs[len(costs)/2].cpu
}

// BenchmarkReview fails when the review of 10,000 VMs misses one of its three targets.
func BenchmarkReview(b *testing.B) {
	for _, f := range []fleet{{"alike", 100, 1}, {"distinct", 2, 1 << 20}} {
		b.Run(f.name, func(b *testing.B) {
			smallFile, _ := f.write(b, 1_000)
			largeFile, size := f.write(b, 10_000)
			var small, large, bare []cost
			var peak int64
			for b.Loop() {
				small, bare = append(small, measure(b, "review", smallFile)),
					append(bare, measure(b, "decode", largeFile))
				large = append(large, measure(b, "review", largeFile))
				peak = max(peak, large[len(large)-1].peak)
			}
			b.ReportMetric(0, "ns/op")
			b.Logf("CPU: 1,000 VMs %.2f s, 10,000 VMs %.2f s, bare decode %.2f s; file %d MiB, peak memory %d MiB",
				median(small).Seconds(), median(large).Seconds(), median(bare).Seconds(), size>>20, peak>>20)
			target(b, "x-1000-VMs", float64(median(large))/float64(median(small)), 12)
			target(b, "x-bare-decode", float64(median(large))/float64(median(bare)), 0.5)
			target(b, "x-file-in-memory", float64(peak)/float64(size), 2)
		})
	}
}

// BenchmarkReviewLongList fails when a 4 MB plan with one list of two million numbers takes over 150 MB.
func BenchmarkReviewLongList(b *testing.B) {
	input := func(tenDigits string, times int) string {
		return `{"input":[` + strings.Repeat(tenDigits+",", times-1) + tenDigits + "]}"
	}
	const rising, falling = "0,1,2,3,4,5,6,7,8,9", "9,8,7,6,5,4,3,2,1,0"
	for _, c := range []struct{ name, action, change string }{
		{"created", "create", `"after":` + input(rising, 200_000)},
		{"set", "update", `"before":{"input":null},"after":` + input(rising, 200_000)},
		{"changed", "update", `"before":` + input(falling, 100_000) + `,"after":` + input(rising, 100_000)},
		{"deleted", "delete", `"before":` + input(rising, 200_000)},
	} {
		b.Run(c.name, func(b *testing.B) {
			file := filepath.Join(b.TempDir(), "plan.json")
			text := corpus.Plan(corpus.Resource("terraform_data.a", c.action, c.change))
			must(b, os.WriteFile(file, []byte(text), 0o600))
			var peak int64
			for b.Loop() {
				peak = max(peak, measure(b, "review", file).peak)
			}
			b.ReportMetric(0, "ns/op")
			target(b, "MB", float64(peak)/1e6, 150)
		})
	}
}

// BenchmarkReviewTooLarge fails unless a plan past the size limit is refused quickly, within 2 GB of address space.
func BenchmarkReviewTooLarge(b *testing.B) {
	plain, zipped := writeTooLarge(b)
	for _, c := range []struct{ name, file, script string }{
		{"file", plain, `exec "$0" "$1" refuse "$2"`},
		{"gzipped-file", zipped, `exec "$0" "$1" refuse "$2"`},
		{"pipe", plain, `cat "$2" | "$0" "$1" refuse -`},
		{"gzipped-pipe", zipped, `cat "$2" | "$0" "$1" refuse -`},
	} {
		b.Run(c.name, func(b *testing.B) {
			script := fmt.Sprintf("ulimit -v %d && %s", 2_000_000_000/1024, c.script)
			var costs []cost
			var peak int64
			for b.Loop() {
				cmd := exec.CommandContext(b.Context(), "sh", "-c", script, os.Args[0], measureCommand, c.file)
				latest := costOf(b, cmd)
				costs, peak = append(costs, latest), max(peak, latest.peak)
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(float64(peak)/1e6, "MB")
			target(b, "CPU-seconds", median(costs).Seconds(), 5)
		})
	}
}

// writeTooLarge writes a plan just past the limit, as it is and gzipped. It
// has one list of digits, which takes the most memory when it is decoded.
func writeTooLarge(b *testing.B) (plain, zipped string) {
	plain = filepath.Join(b.TempDir(), "plan.json")
	zipped = plain + ".gz"
	plainFile, err := os.Create(plain)
	must(b, err)
	zippedFile, err := os.Create(zipped)
	must(b, err)
	zipper := gzip.NewWriter(zippedFile)
	w := bufio.NewWriter(io.MultiWriter(plainFile, zipper))
	opening, closing, _ := strings.Cut(corpus.Plan(corpus.Resource("a.b", "create", `"after":{"a":[…0]}`)), "…")
	digits := strings.Repeat("0,", 1<<19)
	_, _ = w.WriteString(opening) // Flush has the error
	for range plan.MaxBytes / len(digits) {
		_, _ = w.WriteString(digits)
	}
	_, _ = w.WriteString(closing)
	must(b, errors.Join(w.Flush(), zipper.Close(), zippedFile.Close(), plainFile.Close()))
	return plain, zipped
}

func target(b *testing.B, unit string, got, most float64) {
	if b.ReportMetric(got, unit); got > most {
		b.Errorf("%.2f %s, over the target of %v", got, unit, most)
	}
}

// fleet is a plan made of copies of a real one's VMs, each with its own name, VMID and addresses.
type fleet struct {
	name string
	// Every replaceEvery'th VM is replaced. The others get one of memorySizes new sizes.
	replaceEvery, memorySizes int
}

const fleetPolicy = `rules:
  proxmox: {vmid_range: 100000-199999, ip_ranges: [10.0.0.0-10.255.255.255], pools: [terraform]}
`

func (f fleet) write(b *testing.B, vms int) (file string, size int64) {
	type module struct {
		Root struct{ Resources []json.RawMessage } `json:"root_module"`
	}
	var model struct {
		Variables, Configuration json.RawMessage
		Planned                  module                  `json:"planned_values"`
		Changes                  []json.RawMessage       `json:"resource_changes"`
		Prior                    struct{ Values module } `json:"prior_state"`
	}
	c, dir := corpus.Load(b, "bpg-large-200"), b.TempDir()
	must(b, json.Unmarshal(c.JSON, &model))
	for _, name := range []string{"main.tf", "providers.tf", ".terraform.lock.hcl"} {
		must(b, os.WriteFile(filepath.Join(dir, name), corpus.File(b, "plans", c.Name, name), 0o600))
	}
	must(b, os.WriteFile(filepath.Join(dir, ".planwarden.yaml"), []byte(fleetPolicy), 0o600))
	out, err := os.Create(filepath.Join(dir, "plan.json"))
	must(b, err)
	w := bufio.NewWriter(out)
	for _, part := range []struct {
		opening string
		models  []json.RawMessage
	}{
		{`{"format_version":"1.2","variables":` + string(model.Variables) +
			`,"planned_values":{"root_module":{"resources":[`, model.Planned.Root.Resources},
		{`]}},"resource_changes":[`, model.Changes},
		{`],"prior_state":{"format_version":"1.0","values":{"root_module":{"resources":[`,
			model.Prior.Values.Root.Resources},
	} {
		_, _ = w.WriteString(part.opening) // Flush has the error
		f.writeVMs(w, part.models, vms)
	}
	_, _ = w.WriteString(`]}}},"configuration":` + string(model.Configuration) + "}")
	must(b, w.Flush())
	size, err = out.Seek(0, io.SeekCurrent)
	must(b, cmp.Or(err, out.Close()))
	return out.Name(), size
}

func (f fleet) writeVMs(w *bufio.Writer, models []json.RawMessage, vms int) {
	const updated, replaced = 0, 187
	texts := map[int]string{}
	for _, m := range []int{updated, replaced} {
		at := slices.IndexFunc(models,
			func(r json.RawMessage) bool { return strings.Contains(string(r), fmt.Sprintf(".node[%d]", m)) })
		texts[m] = string(models[at])
	}
	for i := range vms {
		m := updated
		if i%f.replaceEvery == 0 {
			m = replaced
		}
		if i > 0 {
			_ = w.WriteByte(',')
		}
		_, _ = strings.NewReplacer(
			fmt.Sprintf("[%d]", m), fmt.Sprintf("[%d]", i), fmt.Sprintf(`"index":%d`, m), fmt.Sprintf(`"index":%d`, i),
			fmt.Sprintf("node%03d", m), fmt.Sprintf("node%05d", i), fmt.Sprint(2000+m), fmt.Sprint(100_000+i),
			fmt.Sprintf("10.30.0.%d", 10+m), fmt.Sprintf("10.30.%d.%d", i/200, 10+i%200),
			"6144", fmt.Sprint(6144+i%f.memorySizes), "9001", fmt.Sprint(9001+i%f.memorySizes),
		).WriteString(w, texts[m])
	}
}
