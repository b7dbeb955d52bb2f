package tap

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"
)

func TestInstallAgainRewritesOnlyWhatDiffers(t *testing.T) {
	dir := t.TempDir()
	current, outdated := filepath.Join(dir, pluginName, "server.py"), filepath.Join(dir, pluginName, "listen.py")
	longAgo := time.Unix(1e9, 0)
	for _, err := range []error{
		Install(dir),
		os.Chtimes(current, longAgo, longAgo),
		os.WriteFile(outdated, []byte("# an older tap\n"), 0o644),
		Install(dir),
	} {
		if err != nil {
			t.Fatal(err)
		}
	}
	if info, err := os.Stat(current); err != nil || !info.ModTime().Equal(longAgo) {
		t.Errorf("a file that was up to date was written again (%v)", err)
	}
	want, _ := plugin.ReadFile("plugin/kvreel_tap/listen.py")
	if got, err := os.ReadFile(outdated); err != nil || !bytes.Equal(got, want) {
		t.Errorf("an outdated file holds %.40q (%v)", got, err)
	}
}

func TestEnvNamesThePluginOnceAndFirst(t *testing.T) {
	const sep = string(os.PathListSeparator)
	for before, want := range map[string]string{"": "/tap", "/tap": "/tap", "/mine" + sep + "/tap": "/tap" + sep + "/mine"} {
		t.Setenv("PYTHONPATH", before)
		if env := Env("/tap", "/tap/tap.sock", false); !slices.Contains(env, "PYTHONPATH="+want) {
			t.Errorf("from PYTHONPATH=%s, got %q, want %s", before, env, want)
		}
	}
}
