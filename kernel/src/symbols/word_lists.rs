//! The words of a file's symbols, as the terms under which the file is indexed. `store.terms` looks them up.

use std::ops::Range;

use foldhash::{HashMap, HashMapExt, HashSet};
use memchr::{memmem, memrchr2};

use super::{Analysis, Definition, FileSymbols, Kind};
use crate::Span;
use crate::words::{fold_bytes, is_continuation, word_spans};

/// As `store.terms.MAX_TERM_BYTES`.
const MAX_TERM_BYTES: usize = 200;
/// As in `store.terms.is_constant`.
const CONSTANT_LENGTHS: Range<usize> = 12..MAX_TERM_BYTES - 16;
const LONGEST_RETURN_TYPE: usize = 100;

pub type Keywords = HashSet<Vec<u8>>;

/// Which words outside comments and strings are references.
#[derive(Clone, Copy)]
pub enum References<'a> {
    /// All but numbers and these.
    NamesBut(&'a Keywords),
    /// In LLVM IR even a number may be a name: `%12`.
    AllWords,
}

/// Adds a word to a list of terms. One that is too long is cut, and marked so that it equals no whole word.
pub fn push_term(list: &mut Vec<u8>, word: &[u8]) {
    if !list.is_empty() {
        list.push(b' ');
    }
    if word.len() <= MAX_TERM_BYTES {
        return list.extend_from_slice(word);
    }
    let cut = (0..=MAX_TERM_BYTES).rfind(|&at| !is_continuation(word[at])).unwrap_or(0);
    list.extend_from_slice(&word[..cut]);
    list.push(b'~');
}

/// What has been settled about a word.
#[derive(Default)]
struct Seen {
    as_reference: bool,
    as_principal: bool,
    as_call: bool,
}

fn is_first(seen: &mut bool) -> bool {
    !std::mem::replace(seen, true)
}

/// An analysis that has only its word lists. The spans of `found` are sorted, and do not overlap.
pub fn list_words(text: &[u8], found: &FileSymbols, references: References) -> Analysis {
    let words_in = |(start, end): Span| {
        let part = &text[start..end];
        word_spans(part).map(move |(start, end)| &part[start..end])
    };
    let mut lists = Analysis::default();
    // Source code has a new word in about every 60 bytes.
    let mut words = HashMap::<&[u8], Seen>::with_capacity(found.definitions.len().max(text.len().min(1 << 20) / 60));
    for name in stand_ins(text, &found.definitions) {
        words.entry(name).or_default().as_principal = true;
    }
    let shared = found.definitions.iter().map(|each| (each.name, is_major(each)));
    for (name, is_major) in shared.chain(found.locals.iter().map(|each| (each.name, false))) {
        for word in words_in(name) {
            let seen = words.entry(word).or_default();
            if is_first(&mut seen.as_reference) {
                push_term(&mut lists.definitions, word);
            }
            if is_major && is_first(&mut seen.as_principal) && !is_constant(word) {
                push_term(&mut lists.principal, &fold_bytes(word));
            }
        }
    }
    for word in found.calls.iter().flat_map(|&name| words_in(name)) {
        let seen = words.entry(word).or_default();
        if is_first(&mut seen.as_call) {
            push_term(&mut lists.calls, word);
        }
        if is_first(&mut seen.as_reference) {
            push_term(&mut lists.references, word);
        }
    }
    for word in found.names.iter().flat_map(|&name| words_in(name)) {
        if is_first(&mut words.entry(word).or_default().as_reference) {
            push_term(&mut lists.references, word);
        }
    }
    let keywords = if let References::NamesBut(keywords) = references { Some(keywords) } else { None };
    let mut code_start = 0;
    for (start, end) in found.regions.iter().map(|region| region.span).chain([(text.len(), text.len())]) {
        let code = &text[code_start..start];
        for (start, end) in word_spans(code) {
            let word = &code[start..end];
            if keywords.is_some() && word[0].is_ascii_digit() {
                continue;
            }
            let is_new = is_first(&mut words.entry(word).or_default().as_reference);
            if is_new && !keywords.is_some_and(|keywords| keywords.contains(word)) {
                push_term(&mut lists.references, word);
            }
        }
        code_start = end;
    }
    lists
}

fn is_major(definition: &Definition) -> bool {
    use Kind::{Attribute, Block, Field, Label, Local, Metadata, Namespace, Other, Parameter, Property, Section};
    !definition.is_declaration
        && !matches!(
            definition.kind,
            Field | Property | Parameter | Local | Label | Section | Namespace | Other | Block | Metadata | Attribute
        )
}

fn is_constant(word: &[u8]) -> bool {
    CONSTANT_LENGTHS.contains(&word.len())
        && word.iter().all(|byte| byte.is_ascii() && !byte.is_ascii_lowercase())
        && word.iter().any(u8::is_ascii_uppercase)
}

/// Functions whose real body is elsewhere: a C header has the prototype and, under `#else`, a stub or a macro.
fn stand_ins<'a>(text: &'a [u8], definitions: &[Definition]) -> Vec<&'a [u8]> {
    let name = |each: &Definition| &text[each.name.0..each.name.1];
    let is_static = |each: &Definition| {
        let before = &text[each.name.0.saturating_sub(LONGEST_RETURN_TYPE)..each.name.0];
        before[memrchr2(b';', b'}', before).map_or(0, |at| at + 1)..].windows(6).any(|word| word == b"static")
    };
    let mut prototypes =
        definitions.iter().filter(|each| each.kind == Kind::Function && each.is_declaration).peekable();
    if prototypes.peek().is_none() || memmem::find(text, b"#else").is_none() {
        return Vec::new();
    }
    let external: HashSet<&[u8]> = prototypes.filter(|each| !is_static(each)).map(name).collect();
    let bodies = definitions.iter().filter(|each| is_major(each) && external.contains(name(each)));
    bodies.filter(|each| each.kind == Kind::Macro || is_static(each)).map(name).collect()
}
