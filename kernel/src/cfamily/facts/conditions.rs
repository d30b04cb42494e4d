//! Guesses which branches of conditionals a plain build with GCC on Linux skips, so that twin definitions have an order.

use foldhash::HashSet;

use super::tokens::Tokens;

const USUAL: &str = "__GNUC__ __linux__ __unix__ __STDC__ __STDC_VERSION__ __x86_64__ __KERNEL__";
const FOREIGN: &str = "_WIN32 WIN32 _WIN64 _MSC_VER __MINGW32__ __CYGWIN__ __APPLE__ __sun _AIX __FreeBSD__ \
    __OpenBSD__ __NetBSD__";
const DEEPEST_CONDITION: usize = 16;

#[derive(Clone, Copy, Default, PartialEq, PartialOrd, Eq, Ord)]
enum Branch {
    #[default]
    Likely,
    Unlikely,
    /// It is for another system.
    Foreign,
}

#[derive(Default)]
pub struct Conditions<'a> {
    /// The macros of likely branches so far. They join the set only when a condition asks, and most never do.
    defined: HashSet<&'a [u8]>,
    newly_defined: Vec<&'a [u8]>,
    /// For each open conditional: the branch around it, and what its later branches are at best.
    open: Vec<(Branch, Branch)>,
    /// How many conditionals were open with the outermost of those that test a `CONFIG_` option.
    configured: Option<usize>,
    /// Where each branch starts.
    starts: Vec<(usize, Branch)>,
}

fn is_among(names: &str, word: &[u8]) -> bool {
    names.as_bytes().split(|&byte| byte == b' ').any(|name| name == word)
}

impl<'a> Conditions<'a> {
    fn current(&self) -> Branch {
        self.starts.last().map_or(Branch::Likely, |&(_, branch)| branch)
    }

    pub fn define(&mut self, name: &'a [u8]) {
        if self.current() == Branch::Likely {
            self.newly_defined.push(name);
        }
    }

    /// Follows an `#if`, an `#endif` or what stands between, whose condition is `tokens`.
    pub fn follow(&mut self, directive: &[u8], tokens: &Tokens) {
        if directive.starts_with(b"if") {
            self.open.push((self.current(), self.current()));
        }
        if (1..tokens.count()).any(|at| tokens.word(at).starts_with(b"CONFIG_")) {
            self.configured.get_or_insert(self.open.len());
        }
        self.configured = self.configured.filter(|&depth| directive != b"endif" || depth < self.open.len());
        let Some((outer, mut later)) = self.open.pop() else { return };
        let mut branch = if directive == b"endif" { outer } else { later };
        if tokens.count() > 1 && directive != b"endif" {
            self.defined.extend(self.newly_defined.drain(..));
            let is_foreign = (1..tokens.count()).any(|at| is_among(FOREIGN, tokens.word(at)));
            let skipped = later.max(if is_foreign { Branch::Foreign } else { Branch::Unlikely });
            match self.holds(tokens, 1, 0).map(|holds| holds != directive.ends_with(b"ndef")) {
                Some(true) => later = skipped,
                Some(false) => branch = skipped,
                None => {}
            }
        }
        self.open.extend((directive != b"endif").then_some((outer, later)));
        self.starts.push((tokens.start(0), branch));
    }

    /// Nothing is known of a condition that compares, or calls a macro.
    fn holds(&self, tokens: &Tokens, first: usize, depth: usize) -> Option<bool> {
        let (mut any, mut all, mut is_negated) = (false, true, false);
        for at in tokens.onwards(first) {
            let mut take = |holds: bool| all &= holds != std::mem::take(&mut is_negated);
            match tokens.word(at) {
                b"defined" | b"&&" => {}
                b"!" => is_negated = !is_negated,
                b"||" => (any, all) = (any || all, true),
                b"(" if depth < DEEPEST_CONDITION => take(self.holds(tokens, at + 1, depth + 1)?),
                b"__cplusplus" => take(tokens.is_cpp()),
                name if tokens.kind(at) == b'w' && tokens.kind(at + 1) != b'(' => {
                    let is_setting = name.starts_with(b"HAVE_") || name.starts_with(b"CONFIG_");
                    take(is_setting || is_among(USUAL, name) || self.defined.contains(name));
                }
                _ => return None,
            }
        }
        Some(any || all)
    }

    /// Whether an `#include` here is likely to be skipped. Any value of a `CONFIG_` option is as good as another.
    pub fn skips_include(&self) -> bool {
        self.current() != Branch::Likely && self.configured.is_none()
    }

    /// The marks of a definition at `offset`.
    pub fn marks(&self, offset: usize) -> Option<&'static str> {
        match self.starts[..self.starts.partition_point(|&(start, _)| start <= offset)].last()?.1 {
            Branch::Likely => None,
            Branch::Unlikely => Some("unlikely"),
            Branch::Foreign => Some("unlikely foreign"),
        }
    }
}
