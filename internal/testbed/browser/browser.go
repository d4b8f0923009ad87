// Package browser starts the Chromium that is on PATH. It downloads nothing.
package browser

import (
	"os"
	"os/exec"
	"testing"

	"github.com/go-rod/rod"
	"github.com/go-rod/rod/lib/launcher"
	"github.com/go-rod/rod/lib/launcher/flags"
)

// Start returns a headless browser that lasts as long as the test. Without Chromium, it skips the test.
func Start(t testing.TB) *rod.Browser {
	t.Helper()
	path, err := exec.LookPath("chromium")
	if err != nil {
		t.Skip("chromium is not on PATH")
	}
	// Chromium refuses to sandbox itself as root.
	l := launcher.New().Bin(path).Leakless(false).NoSandbox(os.Geteuid() == 0)
	for _, flag := range []flags.Flag{
		"disable-gpu", "disable-quic", "no-first-run", "disable-background-networking", "disable-component-update",
		"disable-sync", "no-proxy-server",
	} {
		l.Set(flag)
	}
	// The window is never shown, so Chromium's own pages, spare processes and rendering only cost time.
	l.Append("disable-features", "BackForwardCache", "RenderDocument", "SpareRendererForSitePerProcess",
		"PaintHolding", "OptimizationHints", "InitialWebUI", "PreloadTopChromeWebUI", "WebUIOmniboxPopup",
		"WebUIOmniboxAimPopup", "WebUIReloadButton")
	l.Set("in-process-gpu").Set("disable-software-rasterizer")
	l.Set("renderer-process-limit", "1").Set("window-size", "500,400")
	l.Set("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.*")
	address, err := l.Launch()
	if err != nil {
		t.Fatalf("starting %s: %v", path, err)
	}
	b := rod.New().ControlURL(address).NoDefaultDevice()
	if err := b.Connect(); err != nil {
		l.Kill()
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if b.Close() != nil {
			l.Kill()
		}
		l.Cleanup()
	})
	return b
}
