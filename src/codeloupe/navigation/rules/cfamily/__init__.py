"""The rules for C and C++. No build is consulted, and every branch of an `#if` counts.

Each layer is a class that extends the one before:

    linkage     which declarations are of one thing, where its body is, and which files may use it
    macros      which macros are in force, and what they expand to
    generated   the enumerators and methods that macros declare
    c           C's names, types and tables of functions
    scopes      the namespaces and classes of C++
    templates   its templates and their specializations
    types       its calls, casts and operators
    overloads   its choice between functions
    cpp         the whole, with constructors and overrides

They find what a file can see in `includes`. A `.h` file is read as C unless it looks like C++, so the rules of each
language meet files of the other.
"""
