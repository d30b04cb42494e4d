//! Reads types: the specifiers that a declaration starts with, and the stars and brackets around each of its names.

use super::Term::{self, At, Nothing, Spelling, Word};
use super::tokens::{Role, Tokens};
use crate::cfamily::heads::is_upper_case;

/// How many tokens are searched for the next part of a declaration.
pub const FURTHEST: usize = 64;

/// The `static const struct a` of `static const struct a *p, q`.
#[derive(Default)]
pub struct Specifiers {
    pub base: Term,
    pub end: usize,
    pub is_const: bool,
    /// The `<` of the last `template <...>`.
    pub template: Option<usize>,
}

/// How likely it is that a name among several is the type, and no macro such as `LLVM_ABI`, `WINAPI` or `__cold`.
fn likelihood(word: &[u8]) -> u8 {
    match word {
        [b'_', b'_', .., b'0'..=b'9'] | [.., b'_', b't'] => 6,
        [b'_', b'_', ..] | b"notrace" | b"noinline" | b"asmlinkage" => 3,
        _ if !is_upper_case(word) => 5,
        _ if word.contains(&b'_') || word.ends_with(b"API") || word.ends_with(b"CALL") => 2,
        _ => 4,
    }
}

impl Tokens<'_> {
    /// Whether this name is being declared, alone or as that of a destructor.
    #[inline]
    pub fn is_declared(&self, name: usize) -> bool {
        self.has(name - usize::from(self.kind(name - 1) == b'~'), Role::Declared)
    }

    /// The last name of the `a::b<c>::d<e>` that starts here, and the token after it all.
    pub fn path(&self, at: usize) -> (usize, usize) {
        let mut name = at + usize::from(self.kind(at) == b'q');
        for _ in 0..FURTHEST {
            let end = self.past(name + 1, b'<');
            let next = end + 1 + usize::from(self.kind(end + 1) == b'~');
            if self.kind(end) != b'q' || self.kind(next) != b'w' || self.has(name, Role::Declared) {
                return (name, end);
            }
            name = next;
        }
        (name, name + 1)
    }

    /// The `A` or `A<T>` of `A::name`, given the `::`.
    pub fn qualifier(&self, colons: usize) -> Term {
        let name = self.before(colons - 1);
        match self.kind(colons - 1) {
            b'w' => At(colons - 1),
            b'>' if self.kind(name) == b'w' => self.named_type(name),
            b')' if self.kind(name) == b'y' => self.type_or_value(name + 2),
            _ => Word("::"),
        }
    }

    pub fn named_type(&self, name: usize) -> Term {
        match self.kind(name + 1) {
            b'<' => self.nested(|| Term::List("apply", [At(name)].into_iter().chain(self.types(name + 1)).collect())),
            _ => At(name),
        }
    }

    /// The arguments of a template, or the parameters of a function.
    pub fn types(&self, opening: usize) -> impl Iterator<Item = Term> {
        let is_void = self.word(opening + 1) == b"void" && self.kind(opening + 2) == b')';
        self.items(opening).filter(move |_| !is_void).take(FURTHEST).map(|at| self.type_at(at))
    }

    pub fn type_at(&self, at: usize) -> Term {
        if self.kind(at) == b'v' && self.is(at + 1, b",>") {
            return Spelling(at).within("literal");
        }
        self.nested(|| {
            let specifiers = self.specifiers(at);
            self.declarator(self.qualified(&specifiers), specifiers.end)
        })
    }

    /// What stands in the parentheses of `typeof`.
    fn type_or_value(&self, at: usize) -> Term {
        if self.is_type(at, self.partner(at - 1)) { self.type_at(at) } else { self.expression(at) }
    }

    /// Whether these tokens can only be a type. `int(x)` is a value.
    pub fn is_type(&self, first: usize, end: usize) -> bool {
        let is_conversion = self.is(first + 1, b"({") && self.kind(first + 2) != b'*';
        self.is(first, b"smy")
            || (self.kind(first) == b't' && !is_conversion)
            || (first + 1 < end && self.is(end - 1, b"*&nm"))
    }

    /// The base type, with its `const` where that chooses between overloads.
    pub fn qualified(&self, Specifiers { base, is_const, .. }: &Specifiers) -> Term {
        if *is_const && self.is_cpp() && *base != Nothing { base.clone().within("const") } else { base.clone() }
    }

    pub fn specifiers(&self, mut at: usize) -> Specifiers {
        let (mut found, mut best) = (Specifiers::default(), 0);
        for _ in 0..FURTHEST {
            let (base, rank, end) = match self.kind(at) {
                b'm' if self.kind(at + 1) == b'<' => {
                    found.template = Some(at + 1);
                    (Nothing, 0, self.after(at + 1))
                }
                b'm' => {
                    found.is_const |= self.word(at) == b"const";
                    (Nothing, 0, at + 1 + usize::from(self.kind(at + 1) == b'v'))
                }
                b'u' if self.word(at) == b"requires" && self.is(at + 1, b"wq") => (Nothing, 0, self.path(at + 1).1),
                b'u' | b'[' if self.past_annotations(at) > at => (Nothing, 0, self.past_annotations(at)),
                b't' => (Word(built_in(&found.base, self.word(at))), 7, at + 1),
                b'y' if self.kind(at + 1) == b'(' && self.kind(self.after(at + 1)) == b'q' => {
                    (Nothing, 0, self.after(at + 1))
                }
                b'y' if self.kind(at + 1) == b'(' => (self.type_or_value(at + 2), 7, self.after(at + 1)),
                b's' => match self.aggregate(at) {
                    (Some(tag), Some(body)) => (At(tag), 7, self.after(body)),
                    (Some(tag), None) => (self.named_type(tag), 7, self.past(tag + 1, b'<')),
                    (None, Some(body)) if self.word(at) == b"enum" => (Word("int"), 7, self.after(body)),
                    (None, Some(body)) => (At(body).within("block"), 7, self.after(body)),
                    (None, None) => (Nothing, 0, at + 1),
                },
                b'w' | b'q' => {
                    let (name, end) = self.path(at);
                    if self.kind(name) != b'w' || self.is_declared(name) || self.kind(end) == b'q' {
                        break;
                    } else if self.partner(end) > end + 1
                        && self.kind(end) == b'('
                        && self.is(self.after(end), b"w*&mtsu")
                        && !self.nests(end)
                    {
                        (At(name).within("call"), 1, self.after(end))
                    } else if best > 0 && name == at && self.is(end, b",)>=") && best != 2 {
                        break;
                    } else {
                        (self.named_type(name), if end > at + 1 { 6 } else { likelihood(self.word(name)) }, end)
                    }
                }
                _ => break,
            };
            if rank >= best.max(1) {
                (found.base, best) = (base, rank);
            }
            at = end;
        }
        Specifiers { end: at, ..found }
    }

    pub fn past_annotations(&self, mut at: usize) -> usize {
        for _ in 0..FURTHEST {
            at = match self.kind(at) {
                b'u' => self.past(at + 1, b'('),
                b'[' if self.kind(at + 1) == b'[' => self.after(at),
                _ => break,
            };
        }
        at
    }

    /// The tag after this `struct`, and the `{` of its body.
    pub fn aggregate(&self, keyword: usize) -> (Option<usize>, Option<usize>) {
        let first = self.past_annotations(keyword + 1 + usize::from(self.kind(keyword + 1) == b's'));
        let mut head = self.onwards(first).take(FURTHEST);
        match head.find(|&at| self.has(at, Role::Declared) || !self.is(at, b"wqu(<")) {
            Some(at) if self.has(at, Role::Tag) => (Some(at), head.find(|&at| self.kind(at) == b'{')),
            Some(at) if self.kind(at) == b'{' && (at == first || self.kind(at - 1) == b')') => (None, Some(at)),
            Some(at) if self.kind(at) == b':' && at == first => (None, head.find(|&at| self.kind(at) == b'{')),
            _ => (self.is(first, b"wq").then(|| self.path(first).0), None),
        }
    }

    /// Whether these parentheses are those of `(*name)` or `(Class::*name)`, and hold no parameters.
    fn nests(&self, opening: usize) -> bool {
        let is_pointer = |at| self.is(at, b"*&") || self.word(at) == b"^";
        let after_name = self.path(opening + 1).1;
        is_pointer(opening + 1)
            || self.has(opening + 1, Role::Declared) && self.kind(after_name) == b')'
            || self.kind(opening + 1) == b'w' && self.is(self.after(opening), b"([")
    }

    /// The type that the declarator here makes of `base`. For a function that is its result.
    pub fn declarator(&self, mut base: Term, mut at: usize) -> Term {
        let mut is_named = false;
        for _ in 0..FURTHEST {
            at = match self.kind(at) {
                _ if self.has(at, Role::Declared) => {
                    is_named = true;
                    self.past_annotations(self.past(at + 1, b'<'))
                }
                b'*' if !is_named && base.head() != "function" => {
                    base = base.within("*");
                    at + 1
                }
                b'*' | b'&' | b'n' | b'm' | b'e' | b'w' | b'q' | b'<' if !is_named => self.after(at),
                b'u' if !is_named => self.past_annotations(at),
                _ => break,
            };
        }
        let inner = (!is_named && self.kind(at) == b'(' && self.nests(at)).then_some(at + 1);
        at = if inner.is_some() { self.after(at) } else { at };
        if self.kind(at) == b'(' && !is_named {
            base = self.function_type(base, at);
        }
        base = self.onwards(at).take(8).take_while(|&at| self.kind(at) == b'[').fold(base, |base, _| base.within("[]"));
        match inner {
            Some(inner) => self.nested(|| self.declarator(base, inner)),
            None => base,
        }
    }

    /// Only C++ has a use for the parameters.
    pub fn function_type(&self, result: Term, opening: usize) -> Term {
        let parameters = self.is_cpp().then(|| self.types(opening)).into_iter().flatten();
        Term::List("function", [result].into_iter().chain(parameters).collect())
    }
}

/// The type that one more keyword makes: `unsigned` and `long` make `unsigned long`.
fn built_in(so_far: &Term, word: &[u8]) -> &'static str {
    match (if let Word(name) = so_far { *name } else { "" }, word) {
        ("unsigned" | "unsigned long", b"long") | ("long", b"unsigned") => "unsigned long",
        ("unsigned", b"short") | ("short", b"unsigned") => "unsigned short",
        ("unsigned", b"char") => "unsigned char",
        (name, b"int") if !name.is_empty() => name,
        (_, b"_Bool") => "bool",
        (_, b"__auto_type") => "auto",
        _ => ["void", "char", "short", "long", "float", "double", "unsigned", "bool", "auto"]
            .into_iter()
            .find(|name| name.as_bytes() == word)
            .unwrap_or("int"),
    }
}
