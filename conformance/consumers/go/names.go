package consumer

import (
	"cmp"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"time"
)

var (
	unsafeInName = regexp.MustCompile(`([^A-Za-z0-9.-]|\.\.+)+`)
	timeInName   = regexp.MustCompile(`_(\d{4}-?\d\d-?\d\dT\d\d-?\d\d-?\d\d)(?:-(\d{6})-[0-9a-f]{16})?\.\w+$`)
)

// newName follows NAME-1 and NAME-2.
func (s Spool) newName(contractName, label string) string {
	safe := cmp.Or(cut(strings.TrimLeft(unsafeInName.ReplaceAllString(label, "_"), "_.-"), 100), "unnamed")
	now := time.Now().UTC()
	unique := fmt.Sprintf("%06d-%s", now.Nanosecond()/1000, newToken())
	if s.Direction == Seeds {
		return fmt.Sprintf("%s_%s-%s.yaml", safe, now.Format("2006-01-02T15-04-05"), unique)
	}
	return fmt.Sprintf("%s_%s_%s-%s.json", contractName, safe, now.Format("20060102T150405"), unique)
}

// isArtifact follows TAKE-1.
func isArtifact(name string) bool {
	extension := strings.ToLower(filepath.Ext(name))
	return !strings.HasPrefix(name, ".") && (extension == ".yaml" || extension == ".yml" || extension == ".json")
}

// wasPublishedWhole recognises a name that only a producer that follows PUB-2 gives.
func wasPublishedWhole(name string) bool {
	parts := timeInName.FindStringSubmatch(name)
	return parts != nil && parts[2] != ""
}

// madeAt follows NAME-3.
func madeAt(path string) time.Time {
	if parts := timeInName.FindStringSubmatch(filepath.Base(path)); parts != nil {
		spelling := strings.ReplaceAll(parts[1], "-", "") + "." + parts[2] + "0"
		if named, err := time.Parse("20060102T150405", spelling); err == nil {
			return named
		}
	}
	if status := regularFile(path); status != nil {
		return status.ModTime()
	}
	return time.Time{}
}

// withSuffix gives the name to use when name is taken (FIN-3).
func withSuffix(name, suffix string) string {
	extension := filepath.Ext(name)
	stem := strings.TrimSuffix(name, extension)
	if len(stem) > 200 {
		stem = cut(stem, 200)
	}
	return stem + "-" + suffix + extension
}
