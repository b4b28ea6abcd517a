package probe

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/tierwise/tierwise/internal/run/fleet"
	"github.com/tierwise/tierwise/internal/site/sitetest"
	"github.com/tierwise/tierwise/internal/test/sshd"
	"github.com/tierwise/tierwise/internal/test/testenv"
	"github.com/tierwise/tierwise/platform"
)

func TestMain(m *testing.M) {
	sitetest.ServeIfWorker()
	os.Exit(m.Run())
}

func TestOnlySitesThatSeeEachOthersFilesShareAFilesystem(t *testing.T) {
	unshare := testenv.Program(t, "unshare")
	if exec.Command(unshare, "--mount", "true").Run() != nil {
		testenv.Missing(t, "root on Linux, to make a mount namespace")
	}
	near := platform.NewSite("near", platform.VM)
	near.Reach.SSH = new(sshd.Start(t))
	// This one sees the files of the others, but they do not see its home.
	const ownHome = `ForceCommand exec %s --mount sh -c 'mount -t tmpfs none "$HOME" && exec sh'`
	apart := platform.NewSite("apart", platform.VM)
	apart.Reach.SSH = new(sshd.StartWith(t, fmt.Sprintf(ownHome, unshare)))
	p := &platform.Platform{Sites: []platform.Site{
		platform.NewSite("laptop", platform.Device), apart, near, sitetest.Local("trial", platform.VM),
	}}
	folder := filepath.Join(t.TempDir(), "it's $HOME")
	if err := os.Mkdir(folder, 0o700); err != nil {
		t.Fatal(err)
	}
	sites, err := fleet.New(fleet.Config{Platform: p, StateDir: t.TempDir(), LockDir: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	pr := &prober{Options: Options{Folder: folder, Progress: func(text string) { t.Log(text) }}, fleet: sites}
	var up []*platform.Site
	for i := range p.Sites {
		up = append(up, &p.Sites[i])
		if err := sites.Start(t.Context(), p.Sites[i].Name); err != nil {
			t.Error(err)
		}
	}
	pr.findFilesystems(t.Context(), up)
	if err := pr.cleanUp(t.Context(), up); err != nil {
		t.Error(err)
	}
	if got := fmt.Sprint(pr.Filesystems); got != "[[laptop near] [apart]]" {
		t.Errorf("the file systems are %s", got)
	}
	nearHome := filepath.Join(filepath.Dir(near.Reach.SSH.Config), "home")
	for _, dir := range []string{folder, near.Reach.SSH.Dir, nearHome, apart.Reach.SSH.Dir} {
		if left, _ := filepath.Glob(filepath.Join(dir, ".tierwise-probe-*")); left != nil {
			t.Errorf("%q is left", left)
		}
	}
}
