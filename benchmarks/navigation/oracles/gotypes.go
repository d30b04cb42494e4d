// Prints what go/types says of each name in the module that is the working directory, tests included.
// programs.py describes the rows. Names of packages are left out, since a package has no one definition.
package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// A listed is a package as `go list` describes it.
type listed struct {
	ImportPath, Dir string
	CompiledGoFiles []string
	ImportMap       map[string]string
}

type importer func(path string) (*types.Package, error)

func (find importer) Import(path string) (*types.Package, error) { return find(path) }

var (
	files  = token.NewFileSet()
	output = bufio.NewWriter(os.Stdout)
	root   = must(os.Getwd()) + string(filepath.Separator)
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func main() {
	defer output.Flush()
	list := exec.Command("go", "list", "-e", "-json", "-deps", "-test", "-compiled", "./...")
	list.Env = append(os.Environ(), "CGO_ENABLED=0")
	list.Stderr = os.Stderr
	checked := map[string]*types.Package{"unsafe": types.Unsafe}
	// Each package is listed after those that it imports.
	for packages := json.NewDecoder(bytes.NewReader(must(list.Output()))); packages.More(); {
		var next listed
		must(0, packages.Decode(&next))
		if checked[next.ImportPath] == nil && !strings.HasSuffix(next.ImportPath, ".test") {
			checked[next.ImportPath] = check(next, checked)
		}
	}
}

func check(next listed, checked map[string]*types.Package) *types.Package {
	var syntax []*ast.File
	for _, name := range next.CompiledGoFiles {
		if file, _ := parser.ParseFile(files, filepath.Join(next.Dir, name), nil, parser.SkipObjectResolution); file != nil {
			syntax = append(syntax, file)
		}
	}
	inTree := strings.HasPrefix(next.Dir+string(filepath.Separator), root)
	config := types.Config{
		IgnoreFuncBodies: !inTree,
		Error: func(err error) {
			if inTree {
				fmt.Fprintln(os.Stderr, err)
			}
		},
		Importer: importer(func(path string) (*types.Package, error) {
			if mapped, ok := next.ImportMap[path]; ok {
				path = mapped
			}
			if checked[path] == nil {
				return nil, fmt.Errorf("%s was not listed", path)
			}
			return checked[path], nil
		}),
	}
	info := &types.Info{Defs: map[*ast.Ident]types.Object{}, Uses: map[*ast.Ident]types.Object{}}
	path, _, _ := strings.Cut(next.ImportPath, " ") // "a/b [a/b.test]" is a/b with its tests.
	result, _ := config.Check(path, files, syntax, info)
	if inTree {
		for _, file := range syntax {
			report(file, info)
		}
	}
	return result
}

func report(file *ast.File, info *types.Info) {
	selected := map[*ast.Ident]bool{}
	ast.Inspect(file, func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.SelectorExpr:
			selected[node.Sel] = true
		case *ast.Ident:
			used := info.Uses[node]
			if _, isPackage := used.(*types.PkgName); isPackage || node.Name == "_" || node == file.Name {
				break
			}
			// An embedded field both uses a type and declares a field, and `v` in `switch v := x.(type)` has no object.
			if _, declares := info.Defs[node]; declares {
				row("declaration", node, node.Pos())
			}
			if used != nil {
				row(category(used, selected[node]), node, used.Pos())
			}
		}
		return true
	})
}

func category(object types.Object, isSelected bool) string {
	_, isLabel := object.(*types.Label)
	switch {
	case !strings.HasPrefix(files.PositionFor(object.Pos(), false).Filename, root):
		return "external"
	case object.Parent() == nil && !isLabel:
		return "member"
	case isSelected:
		return "qualified"
	case object.Parent() == object.Pkg().Scope():
		return "global"
	}
	return "local"
}

func row(category string, name *ast.Ident, declared token.Pos) {
	at := files.PositionFor(name.Pos(), false)
	path := strings.TrimPrefix(at.Filename, root)
	symbol := files.PositionFor(declared, false)
	fmt.Fprintf(output, "%s\t%s\t%d\t%d\t%s\t%s\n", category, path, at.Line, at.Column, name.Name, symbol)
}
