package config

import (
	"log/slog"
	"strings"
	"testing"
)

func TestLogLevels(t *testing.T) {
	for name, want := range map[string]slog.Level{
		"": slog.LevelInfo, "DEBUG": slog.LevelDebug, "warn": slog.LevelWarn, "warning": slog.LevelWarn,
	} {
		same(t, want, mustLoad(t, minimal+"log:\n  level: "+name+"\n").Log.Level.Level())
	}
	if _, err := load(t, minimal+"log: {level: loud}\n"); err == nil ||
		!strings.Contains(err.Error(), "log.level: must be one of debug") {
		t.Errorf("got %v", err)
	}
}
