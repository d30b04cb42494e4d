"""What is particular to each language: a tree-sitter query in `NAME.scm`, and rows in `lexical`."""
