package main

import (
	"fmt"
	"go/constant"
	"go/token"
	"go/types"
	"maps"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/tools/txtar"
)

// describeModule returns the declarations of each importable package, in a file named "GOOS IMPORTPATH".
// A package is listed for js only if it differs there.
func describeModule(dir string) (files []txtar.File, err error) {
	first := map[string]string{}
	for _, platform := range platforms {
		loaded, err := load(dir, platform.goos, platform.goarch, "./...")
		if err != nil {
			return nil, err
		}
		for _, p := range loaded {
			switch {
			case !isImportable(p), len(p.Errors) > 0 && first[p.PkgPath] != "": // such as one that starts processes, under js
			case len(p.Errors) > 0:
				return nil, p.Errors[0]
			default:
				if text := describe(p.Types); text != first[p.PkgPath] {
					first[p.PkgPath] = text
					files = append(files, txtar.File{Name: platform.goos + " " + p.PkgPath, Data: []byte(text)})
				}
			}
		}
	}
	return files, nil
}

var identifier = regexp.MustCompile(`\w+`)

// describe writes as Go source, without bodies, a package's exported names and the unexported types that they expose.
func describe(p *types.Package) string {
	d := describer{pkg: p, imports: map[string]bool{}}
	names := slices.DeleteFunc(p.Scope().Names(), func(name string) bool { return !token.IsExported(name) })
	var body strings.Builder
	for i := 0; i < len(names); i++ {
		text := d.declaration(p.Scope().Lookup(names[i]))
		body.WriteString(text)
		for _, word := range identifier.FindAllString(text, -1) {
			if _, isType := p.Scope().Lookup(word).(*types.TypeName); isType && !slices.Contains(names, word) {
				names = append(names, word)
			}
		}
	}
	head := "package " + p.Name() + "\n"
	for _, path := range slices.Sorted(maps.Keys(d.imports)) {
		head += fmt.Sprintf("import %q\n", path)
	}
	return head + body.String()
}

type describer struct {
	pkg     *types.Package
	imports map[string]bool
}

func (d describer) text(t types.Type) string {
	return types.TypeString(t, func(p *types.Package) string {
		if p == d.pkg {
			return ""
		}
		d.imports[p.Path()] = true
		return p.Name()
	})
}

func (d describer) declaration(object types.Object) string {
	switch object := object.(type) {
	case *types.Const:
		kind, value := d.text(object.Type()), object.Val().ExactString()
		if v := object.Val(); v.Kind() == constant.Float {
			value = fmt.Sprintf("%s.0 / %s", constant.Num(v).ExactString(), constant.Denom(v).ExactString())
		}
		if strings.HasPrefix(kind, "untyped ") {
			return fmt.Sprintf("const %s = %s\n", object.Name(), value)
		}
		return fmt.Sprintf("const %s %s = %s\n", object.Name(), kind, value)
	case *types.Func:
		return "func " + object.Name() + strings.TrimPrefix(d.text(object.Type()), "func") + "\n"
	case *types.TypeName:
		if object.IsAlias() {
			return fmt.Sprintf("type %s = %s\n", object.Name(), d.text(types.Unalias(object.Type())))
		}
		return d.definedType(object.Type().(*types.Named))
	}
	return fmt.Sprintf("var %s %s\n", object.Name(), d.text(object.Type()))
}

func (d describer) definedType(t *types.Named) string {
	text := fmt.Sprintf("type %s %s\n", d.text(t), d.text(withoutHiddenFields(t.Underlying())))
	for method := range t.Methods() {
		if signature := method.Signature(); method.Exported() {
			text += fmt.Sprintf("func (%s) %s%s\n", d.text(signature.Recv().Type()), method.Name(), strings.TrimPrefix(d.text(signature), "func"))
		}
	}
	return text
}

// withoutHiddenFields keeps of a struct's unexported fields only whether they can be compared.
func withoutHiddenFields(t types.Type) types.Type {
	s, isStruct := t.(*types.Struct)
	if !isStruct {
		return t
	}
	fields := slices.DeleteFunc(slices.Collect(s.Fields()), func(f *types.Var) bool { return !f.Exported() && !f.Embedded() })
	if !types.Comparable(s) && types.Comparable(types.NewStruct(fields, nil)) {
		fields = append(fields, types.NewField(token.NoPos, nil, "_", types.NewSlice(types.Typ[types.Int]), false))
	}
	return types.NewStruct(fields, nil)
}
