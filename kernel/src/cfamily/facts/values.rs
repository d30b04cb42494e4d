//! Reads expressions. A chain such as `a->b.c()` is read backwards from its end, which takes one step.

use super::Term::{self, At, List, Nothing, Number, Spelling, Word};
use super::tokens::{Role, Tokens};
use super::types::FURTHEST;

const DEEPEST_TERM: usize = 24;
const LARGEST_TERM: usize = 200;

impl Tokens<'_> {
    /// Builds a part of a term, unless the whole has grown too deep or too large. All recursion passes through here.
    pub fn nested(&self, build: impl FnOnce() -> Term) -> Term {
        let (depth, parts) = self.effort.get();
        let parts = if depth == 0 { 0 } else { parts };
        if depth >= DEEPEST_TERM || parts >= LARGEST_TERM {
            return Nothing;
        }
        self.effort.set((depth + 1, parts + 1));
        let term = build();
        self.effort.set((depth, self.effort.get().1));
        term
    }

    /// The expression that starts here, and ends with its item of a list.
    pub fn expression(&self, first: usize) -> Term {
        self.nested(|| {
            let (start, end) = self.operand(first);
            if self.kind(first) == b'[' {
                return self.prefixed(first, start, end);
            }
            let rest = || self.onwards(end).take(4 * FURTHEST).take_while(|&at| !self.is(at, b",:=a"));
            if let Some(question) = rest().find(|&at| self.kind(at) == b'?') {
                let mut unanswered = 0;
                let colon = self.onwards(question).take(4 * FURTHEST).find(|&at| {
                    unanswered += i32::from(self.kind(at) == b'?') - i32::from(self.kind(at) == b':');
                    unanswered == 0
                });
                let Some(colon) = colon else { return Nothing };
                let yes = if colon == question + 1 {
                    self.prefixed(first, start, end)
                } else {
                    self.expression(question + 1)
                };
                return List("either", vec![yes, self.expression(colon + 1)]);
            }
            match self.kind(end) {
                _ if rest().any(|at| self.is(at, b"cn")) => Word("bool"),
                b'+' | b'-' | b'*' | b'&' | b'o' if self.is_cpp() => {
                    let (right_start, right_end) = self.operand(end + 1);
                    let (left, right) =
                        (self.prefixed(first, start, end), self.prefixed(end + 1, right_start, right_end));
                    List("binary", vec![Spelling(end), left, right])
                }
                b'*' | b'&' | b'o' => Word("int"),
                _ => self.prefixed(first, start, end),
            }
        })
    }

    /// For the operand that starts here: where its chain starts, after any casts and unary operators, and ends.
    pub fn operand(&self, first: usize) -> (usize, usize) {
        let is_prefix = |&at: &usize| {
            self.is(at, b"*&+-!~i") || self.is_cast(at) || (self.kind(at) == b'k' && self.word(at) != b"this")
        };
        let start = self.onwards(first).take(FURTHEST).find(|at| !is_prefix(at)).unwrap_or(first);
        let goes_on = |&at: &usize| match self.kind(at) {
            b'w' => self.is(at - 1, b".rqv~m"),
            b'v' => self.is(at - 1, b"vw"),
            b't' => self.is(at - 1, b"tm"),
            b'~' => self.is(at - 1, b".rq"),
            _ => self.is(at, b".rq([{<i"),
        };
        let chain = self.onwards(start).take(4 * FURTHEST);
        (start, chain.take_while(|at| *at == start || goes_on(at)).last().map_or(start, |last| self.after(last)))
    }

    /// Whether the parentheses of a cast, or of a compound literal, open here.
    fn is_cast(&self, opening: usize) -> bool {
        let closing = self.partner(opening);
        let is_name = || self.is(opening + 1, b"wq") && self.path(opening + 1).1 == closing;
        let is_typedef = || self.word(closing - 1).ends_with(b"_t") && self.is(closing + 1, b"*&-");
        self.kind(opening) == b'('
            && (self.is_type(opening + 1, closing) || (is_name() && (self.is(closing + 1, b"wvk({~!") || is_typedef())))
    }

    /// The operand whose prefixes start at `at`, and whose chain is `start..end`.
    fn prefixed(&self, at: usize, start: usize, end: usize) -> Term {
        let inner = || self.nested(|| self.prefixed(at + 1, start, end));
        match self.kind(at) {
            _ if start == end => Nothing,
            b'[' if self.is_cpp() => {
                let arrow = self.onwards(at).take(8).find(|&at| self.is(at, b"r{")).filter(|&at| self.kind(at) == b'r');
                match arrow.map_or_else(|| self.returned(at), |arrow| self.type_at(arrow + 1)) {
                    Nothing => Word("function"),
                    result => result.within("function"),
                }
            }
            b'{' => Word("braces"),
            b'v' if self.kind(end - 1) == b'w' => self.chain(at),
            _ if at >= start => self.chain(end - 1),
            b'(' if self.kind(start) == b'{' && end > self.after(start) => self.chain(end - 1),
            b'(' => self.type_at(at + 1).within("of"),
            b'*' => inner().within("deref"),
            b'&' => inner().within("address"),
            b'!' => Word("bool"),
            b'k' if self.word(at) == b"new" => self.allocated(at).within("*").within("of"),
            b'k' if self.word(at).ends_with(b"of") => Word("unsigned long"),
            b'k' => Nothing,
            _ => inner(),
        }
    }

    /// What the function or lambda whose head goes on here returns first, outside any inner block.
    pub fn returned(&self, head: usize) -> Term {
        let Some(body) = self.onwards(head).take(FURTHEST).find(|&at| self.kind(at) == b'{') else { return Nothing };
        let mut statements = std::iter::successors(Some(body + 1), |&at| Some(self.after(at))).take(16 * FURTHEST);
        let found = statements.find(|&at| at >= self.partner(body) || self.word(at) == b"return");
        found.filter(|&at| at < self.partner(body)).map_or(Nothing, |at| self.expression(at + 1))
    }

    /// The `T` of `new (place) T(a)`.
    fn allocated(&self, keyword: usize) -> Term {
        self.nested(|| self.specifiers(self.past(keyword + 1, b'(')).base)
    }

    /// The value of the chain that ends with this token.
    pub fn chain(&self, last: usize) -> Term {
        let (opening, before) = (self.partner(last), self.before(last));
        match self.kind(last) {
            b'w' => At(last),
            b'v' => Word(literal(self.word(last))),
            b'k' if self.word(last) == b"this" => List("this", Vec::new()),
            b'>' if self.kind(before) == b'w' => At(before),
            b'i' => self.nested(|| self.chain(before)),
            b']' if self.is_designator(opening) => self.built(self.around(opening)).element(),
            b']' => self.nested(|| List("index", vec![self.chain(before), Nothing])),
            b'}' => self.literal_type(opening).within("of"),
            b')' => self.nested(|| self.parenthesised(opening)),
            _ => Nothing,
        }
    }

    /// A call, a cast of C++, or an expression in parentheses.
    fn parenthesised(&self, opening: usize) -> Term {
        let (callee, before) = (opening - 1, self.before(opening - 1));
        let is_cast =
            |word: &[u8]| matches!(word, b"static_cast" | b"const_cast" | b"dynamic_cast" | b"reinterpret_cast");
        match self.kind(callee) {
            b'>' if is_cast(self.word(before)) => self.type_at(before + 2).within("of"),
            b't' => self.specifiers(callee).base,
            b'w' | b'>' | b']' => self.chain(callee).within("call"),
            b')' if self.kind(before) != b'k' && !self.is_cast(before + 1) => self.chain(callee).within("call"),
            _ if self.kind(opening + 1) == b'{' => {
                // The value of `({ a; b; })` is `b`.
                let earlier = std::iter::successors(Some(self.partner(opening + 1).saturating_sub(2)), |&at| {
                    Some(self.before(at))
                });
                earlier.take(FURTHEST).find(|&at| self.is(at, b";{}")).map_or(Nothing, |at| self.expression(at + 1))
            }
            _ => self.expression(self.items(opening).take(FURTHEST).last().unwrap_or(opening + 1)),
        }
    }

    /// The `T` of `T{...}` or of `(T){...}`.
    fn literal_type(&self, opening: usize) -> Term {
        let before = self.before(opening - 1);
        match self.kind(opening - 1) {
            b'w' => At(opening - 1),
            b't' => self.specifiers(opening - 1).base,
            b'>' if self.kind(before) == b'w' => self.named_type(before),
            b')' if self.opens_compound_literal(opening) => self.type_at(before + 2),
            _ => Nothing,
        }
    }

    fn opens_compound_literal(&self, opening: usize) -> bool {
        let before = self.before(opening - 1);
        (!self.is(before, b"wku)]>") || self.word(before) == b"return") && self.is_cast(before + 1)
    }

    /// Whether this `.` or `[` starts an item of an initialiser, as in `{ .a = 1, [2] = 3 }`.
    pub fn is_designator(&self, at: usize) -> bool {
        self.is(at - 1, b"{,") || (self.kind(at) == b'.' && self.is(at - 1, b";(_"))
    }

    /// The value that the initialiser which opens here builds, or nothing if the brace opens something else.
    ///
    /// Names are spelt out where that is safe, so that all initialisers of a type have the same facts.
    pub fn built(&self, opening: usize) -> Term {
        if self.kind(opening) != b'{' {
            return Nothing;
        }
        if let Some(variable) = self.initialised.borrow().get(&opening) {
            return variable.clone();
        }
        let (before, outer) = (opening - 1, self.around(opening));
        self.nested(|| match self.kind(before) {
            b'=' if self.kind(before - 1) == b'w'
                && self.kind(before - 2) == b'.'
                && self.is_designator(before - 2) =>
            {
                self.built(outer).then(|whole| List("member", vec![whole, Spelling(before - 1)]))
            }
            b'=' => self.chain(before - 1),
            b'{' | b',' if self.kind(outer) == b'{' => self.item(opening),
            b'(' | b',' if self.is_cpp() && self.kind(outer) == b'(' && self.kind(outer - 1) == b'w' => {
                List("expected", vec![At(outer - 1), Number(self.position(opening))])
            }
            b')' => self.spelt(self.literal_type(opening)).within("of"),
            b'w' | b'>' if self.kind(opening + 1) == b'.' => self.literal_type(opening).within("of"),
            _ => Nothing,
        })
    }

    /// What the item of an initialiser that starts here gives its value to.
    pub fn item(&self, first: usize) -> Term {
        match self.built(self.around(first)) {
            whole if whole.first().head() == "[]" => whole.element(),
            whole => whole.then(|whole| List("item", vec![whole, Number(self.position(first))])),
        }
    }

    /// The same type, with `("tag", "a")` or `("name", "a")` for the offset of a plain name.
    pub fn spelt(&self, term: Term) -> Term {
        match term {
            At(name) if self.kind(name - 1) == b's' && !self.has(name, Role::Tag) => Spelling(name).within("tag"),
            At(name) if !self.is(name - 1, b"qs") => Spelling(name).within("name"),
            List(head @ ("[]" | "const"), parts) => List(head, parts.into_iter().map(|it| self.spelt(it)).collect()),
            other => other,
        }
    }
}

fn literal(text: &[u8]) -> &'static str {
    let has = |bytes: &[u8]| text.iter().any(|byte| bytes.contains(byte));
    match text {
        b"true" | b"false" => "bool",
        b"nullptr" => "nullptr",
        [.., b'\''] => "char",
        [.., b'"'] => "string",
        _ if has(b".") || (has(b"eE") && !has(b"xX")) => "double",
        _ if has(b"uU") => "unsigned",
        _ => "int",
    }
}
