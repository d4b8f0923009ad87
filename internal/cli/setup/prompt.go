package setup

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"

	"golang.org/x/term"
)

// Prompter asks a person. Its error is io.EOF when they give up.
type Prompter interface {
	Ask(prompt string) (string, error)
	// AskSecret does not show the answer.
	AskSecret(prompt string) (string, error)
}

// Terminal is a Prompter on the terminal with the descriptor FD, which In reads from.
type Terminal struct {
	FD  int
	In  io.Reader
	Out io.Writer
}

// Ask implements Prompter.
func (t Terminal) Ask(prompt string) (string, error) {
	return t.edit(prompt, (*term.Terminal).ReadLine)
}

// AskSecret implements Prompter.
func (t Terminal) AskSecret(prompt string) (string, error) {
	return t.edit("", func(line *term.Terminal) (string, error) { return line.ReadPassword(prompt) })
}

// edit reads in raw mode, where Ctrl-C is a key and cannot leave the echo off.
func (t Terminal) edit(prompt string, read func(*term.Terminal) (string, error)) (string, error) {
	state, err := term.MakeRaw(t.FD)
	if err != nil {
		return "", err
	}
	line := term.NewTerminal(struct {
		io.Reader
		io.Writer
	}{byteReader{t.In}, t.Out}, prompt)
	if width, height, err := term.GetSize(t.FD); err == nil && width > 0 {
		_ = line.SetSize(width, height) // Nothing is on the line yet.
	}
	answer, err := read(line)
	if errors.Is(err, io.EOF) {
		_, _ = io.WriteString(t.Out, "\r\n")
	}
	return answer, errors.Join(err, term.Restore(t.FD, state))
}

// byteReader leaves what was typed ahead for the next question.
type byteReader struct{ io.Reader }

func (r byteReader) Read(p []byte) (int, error) { return r.Reader.Read(p[:min(len(p), 1)]) }

// question is something that a flag or a person must answer.
type question struct {
	// missing starts the error message when there is nobody to ask.
	missing string
	// intro is said once, before the prompt.
	intro, prompt string
	// preset is what Enter answers.
	preset string
	secret bool
	// accept takes the answer, or says what is wrong with it.
	accept func(answer string) error
}

var errStopped = errors.New("setup was stopped")

// ask repeats a question until its answer is accepted.
func (s *session) ask(q question) error {
	if s.Prompter == nil {
		return fmt.Errorf("%s, or run setup on a terminal", q.missing)
	}
	if q.intro != "" {
		s.out.Say(q.intro)
	}
	prompt, ask := q.prompt, s.Prompter.Ask
	if q.preset != "" {
		prompt += " [" + q.preset + "]"
	}
	if q.secret {
		prompt, ask = prompt+" (not shown)", s.Prompter.AskSecret
	}
	for {
		answer, err := ask(prompt + ": ")
		if errors.Is(err, io.EOF) {
			return errStopped
		} else if err != nil {
			return err
		}
		err = q.accept(cmp.Or(strings.TrimSpace(answer), q.preset))
		if err == nil {
			return nil
		}
		s.out.Say("  " + err.Error())
	}
}
