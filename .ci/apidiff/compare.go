package main

import (
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"strings"

	"golang.org/x/exp/apidiff"
	"golang.org/x/tools/go/packages"
	"golang.org/x/tools/txtar"
)

// findBreaks compares the module at dir with the files that describeModule made of its release.
func findBreaks(dir string, released []txtar.File) (breaks []string, err error) {
	if len(released) == 0 {
		return nil, errors.New("the baseline has no package")
	}
	for _, platform := range platforms {
		fset, old := token.NewFileSet(), []*ast.File(nil)
		patterns := []string{"./..."}
		for _, file := range released {
			if path, isHere := strings.CutPrefix(file.Name, platform.goos+" "); isHere {
				source, err := parser.ParseFile(fset, path, file.Data, 0)
				if err != nil {
					return nil, err
				}
				old = append(old, source)
				for _, spec := range source.Imports {
					patterns = append(patterns, strings.Trim(spec.Path.Value, `"`))
				}
			}
		}
		loaded, err := load(dir, platform.goos, platform.goarch, patterns...)
		if err != nil {
			return nil, err
		}
		now := current{}
		for _, p := range loaded {
			now[p.PkgPath] = p
		}
		bringMovedTypesHome(loaded, released)
		for _, source := range old {
			path := fset.File(source.Pos()).Name()
			for _, message := range now.compare(path, fset, source) {
				breaks = append(breaks, fmt.Sprintf("%s (%s): %s", path, platform.goos, message))
			}
		}
	}
	return breaks, nil
}

// current holds today's packages by path. A released package is type-checked against them, which is sound because
// apidiff knows the types of other packages by name alone, and each of kvreel's is compared in its turn.
type current map[string]*packages.Package

func (c current) Import(path string) (*types.Package, error) {
	switch p := c[path]; {
	case p == nil:
		return nil, errors.New("the package was removed")
	case len(p.Errors) > 0:
		return nil, p.Errors[0]
	default:
		return p.Types, nil
	}
}

func (c current) compare(path string, fset *token.FileSet, source *ast.File) (breaks []string) {
	now, err := c.Import(path)
	if err != nil {
		return []string{err.Error()}
	}
	config := types.Config{Importer: c, IgnoreFuncBodies: true}
	old, err := config.Check(path, fset, []*ast.File{source}, nil)
	if err != nil {
		return []string{err.Error()}
	}
	for _, change := range apidiff.Changes(old, now).Changes {
		if !change.Compatible {
			breaks = append(breaks, change.Message)
		}
	}
	return breaks
}

// bringMovedTypesHome gives each released type that is now an alias of a type elsewhere its released name and package
// again. A program cannot tell the difference, and apidiff then compares its fields and methods.
func bringMovedTypesHome(loaded []*packages.Package, released []txtar.File) {
	declarations := map[string]string{}
	for _, file := range released {
		_, path, _ := strings.Cut(file.Name, " ")
		declarations[path] += string(file.Data)
	}
	wasDefined := func(p *types.Package, name string) bool {
		text := declarations[p.Path()]
		return strings.Contains(text, "\ntype "+name+" ") && !strings.Contains(text, "\ntype "+name+" = ")
	}
	for _, p := range loaded {
		for _, name := range p.Types.Scope().Names() {
			moved, isNamed := types.Unalias(p.Types.Scope().Lookup(name).Type()).(*types.Named)
			if !isNamed || !wasDefined(p.Types, name) {
				continue
			}
			// Two released types that became one are a break, which apidiff is left to report.
			if target := moved.Obj(); target.Pkg() != nil && !wasDefined(target.Pkg(), target.Name()) {
				*target = *types.NewTypeName(target.Pos(), p.Types, name, moved)
			}
		}
	}
}
