"""For each language, a function from a tree and the oracle's own arguments to what its compiler says of each name."""

from benchmarks.navigation.oracles import programs, pyright, rust_analyzer

ORACLES = {
    "c": programs.libclang,
    "cpp": programs.libclang,
    "go": programs.go_types,
    "java": programs.javac,
    "python": pyright.sample,
    "rust": rust_analyzer.scip,
    "typescript": programs.typescript,
}
