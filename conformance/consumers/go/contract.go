package consumer

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"sync"

	"qortex.invalid/consumer/contracts"
	"qortex.invalid/consumer/contracts/jsondoc"
)

// contract is one version of a contract, from a package that `qortex codegen` wrote.
type contract struct {
	File        string `json:"file"`
	Pointer     string `json:"pointer"`
	Type        string `json:"type"`
	Version     int    `json:"version"`
	Role        string `json:"role"`
	CountsRules bool   `json:"counts_rules"`
	// family is the name that all its versions share.
	name, family string
	files        fs.FS
	// siblings are all the contracts of its package.
	siblings []*contract
	schema   jsondoc.Schema
}

var (
	// named are the contracts that are known by name. The built-in ones come first, and so keep theirs.
	named, builtIn []*contract
	// generated holds the contracts of each generated package whose types were used.
	generated sync.Map
)

func init() {
	if err := AddContracts(contracts.Schemas); err != nil {
		panic(err)
	}
	builtIn = named
}

// AddContracts makes your own contracts known by name. Give it the Schemas of the package that
// `qortex codegen` wrote, before any other call to this package. A generated type needs no such call.
func AddContracts(files fs.FS) error {
	all, err := readContracts(files)
	for _, added := range all {
		if rival, _ := findContract(named, added.name, added.Role); rival == nil {
			named = append(named, added)
		} else if !bytes.Equal(rival.source(), added.source()) {
			return fmt.Errorf("another %s is called %s; rename yours", added.Role, added.name)
		}
	}
	return err
}

func readContracts(files fs.FS) (all []*contract, err error) {
	var index map[string]*contract
	content, err := fs.ReadFile(files, "schemas/index.json")
	if err == nil {
		err = json.Unmarshal(content, &index)
	}
	opened := map[string]*jsondoc.File{}
	for name, each := range index {
		opened[each.File] = cmp.Or(opened[each.File], jsondoc.NewFile(files, "schemas/"+each.File))
		each.name, each.files = name, files
		each.Role, each.schema = cmp.Or(each.Role, "emission"), opened[each.File].At(each.Pointer)
		each.family, _, _ = strings.Cut(name, ".")
		all = append(all, each)
	}
	for _, each := range all {
		each.siblings = all
	}
	return all, err
}

// findContract takes "contract" for any role.
func findContract(among []*contract, name, role string) (*contract, error) {
	name = strings.TrimSuffix(name, ".v1")
	index := slices.IndexFunc(among, func(each *contract) bool {
		return each.name == name && (each.Role == role || role == anyRole)
	})
	if index < 0 {
		return nil, fmt.Errorf("no %s is called %q", role, name)
	}
	return among[index], nil
}

const anyRole = "contract"

// contractOf gives the contract that a type was generated from.
func contractOf(value Generated) (*contract, error) {
	files, name := value.JSONContract()
	all, isRead := generated.Load(files)
	if !isRead {
		read, err := readContracts(files)
		if err != nil {
			return nil, err
		}
		all, _ = generated.LoadOrStore(files, read)
	}
	return findContract(all.([]*contract), name, anyRole)
}

// swallower gives the built-in contract of a role whose artifacts have names like this one (TAKE-4).
func swallower(role, name string) *contract {
	for _, each := range builtIn {
		if each.Role == role && strings.HasPrefix(name, each.family+"_") {
			return each
		}
	}
	return nil
}

// checkName fails if a spool could not tell the contract from a built-in one.
func (c *contract) checkName() error {
	rival := swallower(c.Role, c.family+"_")
	if rival == nil || rival.family == c.family && (c.Version > 1 || c.files == rival.files || bytes.Equal(c.source(), rival.source())) {
		return nil
	}
	return fmt.Errorf("%s would be taken for the built-in %s; rename it", c.name, rival.name)
}

// source is empty if the file is missing, which compiling it reports.
func (c *contract) source() []byte {
	content, _ := fs.ReadFile(c.files, "schemas/"+c.File)
	return content
}
