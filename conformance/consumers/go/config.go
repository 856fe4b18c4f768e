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
	cutByComment = regexp.MustCompile(`(?m)^[^#"'\n]*: +[^#"'\s]([^#\n]*[^#\s])? #\S.*`)
	unclearPath  = regexp.MustCompile(`\$[A-Za-z_{(]|%[A-Za-z_]\w*%|^[\s\pZ]|[\s\pZ]$|^~[^/]|\x00`)
)

// DefaultSpool gives the spool that ~/.claude/qortex-consumers.yaml names, or else the usual one
// (DIR-3). Root stands for ~. If it is empty, $QORTEX_ROOT does, or else the home folder.
func DefaultSpool(direction Direction, root string) (Spool, error) {
	root, err := findRoot(root)
	if err != nil {
		return Spool{}, err
	}
	file := filepath.Join(root, ".claude/qortex-consumers.yaml")
	config, err := readConfig(file)
	locate := func(section, key, usual string) string {
		chosen, _ := config[section].(map[string]any)
		path, _ := chosen[key].(string)
		switch path = cmp.Or(path, usual); {
		case unclearPath.MatchString(path):
			err = cmp.Or(err, fmt.Errorf("%q has a variable, ~user or outer spaces; spell it out", path))
		case path[0] == '~':
			return filepath.Join(root, path[1:])
		case !filepath.IsAbs(path):
			return filepath.Join(filepath.Dir(file), path)
		}
		return filepath.Clean(path)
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

func readConfig(file string) (Document, error) {
	content, err := readLimited(file)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	if line := cutByComment.Find(content); line != nil {
		return nil, fmt.Errorf(`" #" starts a comment in %q; quote the path`, line)
	}
	return Parse("consumers_config", content, file)
}
