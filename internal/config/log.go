package config

import (
	"cmp"
	"errors"
	"log/slog"
	"strings"
)

// Log says how the service writes its log.
type Log struct {
	// Format is "text" or "json".
	Format string   `yaml:"format"`
	Level  LogLevel `yaml:"level"`
}

// LogLevel is the lowest level that is logged. The zero value is "info".
type LogLevel slog.Level

// Level implements slog.Leveler.
func (l LogLevel) Level() slog.Level { return slog.Level(l) }

var logLevels = map[string]slog.Level{
	"debug":   slog.LevelDebug,
	"":        slog.LevelInfo,
	"info":    slog.LevelInfo,
	"warn":    slog.LevelWarn,
	"warning": slog.LevelWarn,
	"error":   slog.LevelError,
}

// UnmarshalText reads a level's name, in any letter case.
func (l *LogLevel) UnmarshalText(text []byte) error {
	level, known := logLevels[strings.ToLower(strings.TrimSpace(string(text)))]
	if !known {
		return errors.New("must be one of debug, info, warn, error")
	}
	*l = LogLevel(level)
	return nil
}

func (l loader) log(log *Log) {
	log.Format = cmp.Or(log.Format, "text")
	l.oneOf("log.format", log.Format, "text", "json")
}
