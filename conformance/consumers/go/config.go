package consumer

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
)

var (
	unclearPath = regexp.MustCompile(`\$[A-Za-z_{(]|%[A-Za-z_]\w*%|^[\s\pZ“”‘’«„\x60]|[\s\pZ]$|^~[^/]|\x00`)
	upwardPath  = regexp.MustCompile(`(?s)^(.*/\.\.)(/.*|)$`)
)

// DefaultSpool gives the spool that ~/.claude/qortex-consumers.yaml names, or else the usual one
// (DIR-3). Root stands for ~. If it is empty, $QORTEX_ROOT does, or else the home folder.
func DefaultSpool(direction Direction, root string) (Spool, error) {
	root, err := findRoot(root)
	if err != nil {
		return Spool{}, err
	}
	file := filepath.Join(root, ".claude/qortex-consumers.yaml")
	config, content, err := readConfig(file)
	locate := func(section, key, usual string) string {
		chosen, _ := config[section].(map[string]any)
		path, _ := chosen[key].(string)
		switch path = cmp.Or(path, usual); {
		case unclearPath.MatchString(path):
			err = cmp.Or(err, fmt.Errorf("%q has a variable, ~user, curly quotes or outer spaces; spell it out", path))
		case regexp.MustCompile(regexp.QuoteMeta(path) + ` #\S`).Match(content):
			err = cmp.Or(err, fmt.Errorf(`" #" starts a comment after %q; quote the path`, path))
		case path[0] == '~':
			path = root + path[1:]
		case !filepath.IsAbs(path):
			path = filepath.Dir(file) + "/" + path
		}
		return clean(path)
	}
	spool := func(direction Direction, base, log string) Spool {
		folder := func(name string) string { return locate(string(direction), name, base+name) }
		s := Spool{Direction: direction, Pending: folder("pending"), Processed: folder(processed), Failed: folder(failed), Log: log}
		if s.Pending == s.Processed || s.Pending == s.Failed || s.Processed == s.Failed {
			err = cmp.Or(err, errors.New("pending, processed and failed must be three different folders"))
		}
		return s
	}
	// Both, so that a fault anywhere in the file is reported to every program that reads it.
	found, isDirection := map[Direction]Spool{
		Seeds:     spool(Seeds, "~/.qortex/seeds/", locate("signals", "projections", "~/.qortex/signals/projections.jsonl")),
		Emissions: spool(Emissions, "~/.buildlog/emissions/", locate("signals", "emissions", "~/.buildlog/emissions/signal.jsonl")),
	}[direction]
	if err != nil {
		return Spool{}, fmt.Errorf("%s: %w", file, err)
	} else if !isDirection {
		return Spool{}, fmt.Errorf("the direction is Seeds or Emissions, not %q", direction)
	}
	return found, nil
}

func findRoot(root string) (string, error) {
	root = cmp.Or(root, os.Getenv("QORTEX_ROOT"), "~")
	if first, rest, _ := strings.Cut(root, "/"); first == "~" {
		home, err := os.UserHomeDir()
		return filepath.Join(home, rest), err
	}
	return filepath.Abs(root)
}

func readConfig(file string) (config Document, content []byte, err error) {
	content, err = readLimited(file)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return nil, nil, nil
	} else if err == nil {
		config, err = Parse("consumers_config", content, file)
	}
	return config, content, err
}

// clean is filepath.Clean, except that it does not cancel a symlink against the .. after it.
func clean(path string) string {
	if parts := upwardPath.FindStringSubmatch(path); parts != nil {
		if folder, err := filepath.EvalSymlinks(parts[1]); err == nil {
			path = folder + parts[2]
		}
	}
	return filepath.Clean(path)
}
