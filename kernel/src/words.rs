//! Words and case, defined once for the index and for every search.
//!
//! A word is a run of Unicode letters, marks, digits and `_`. Chinese, Japanese and Korean are written without
//! spaces, so each of their characters is a word by itself, and is found inside longer runs.

use std::sync::LazyLock;

use regex_syntax::hir::{Class, ClassUnicode, HirKind};

use crate::Span;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    Gap,
    /// It forms one word with its like on either side.
    Joining,
    /// It is a word by itself.
    Single,
}

static WORD_CLASS: LazyLock<ClassUnicode> = LazyLock::new(|| class(r"[\pL\pM\pN]"));

/// The characters of a class that is written as in a regex.
pub(crate) fn class(source: &str) -> ClassUnicode {
    match regex_syntax::parse(source).expect("a valid class").into_kind() {
        HirKind::Class(Class::Unicode(class)) => class,
        _ => unreachable!("it is a class"),
    }
}

/// Whether `class` has every character from `first` to `last`.
pub(crate) fn covers(class: &ClassUnicode, first: char, last: char) -> bool {
    let ranges = class.ranges();
    ranges.get(ranges.partition_point(|range| range.end() < last)).is_some_and(|range| range.start() <= first)
}

#[inline]
pub const fn is_ascii_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}

pub fn shape(character: char) -> Shape {
    if character.is_ascii() {
        return if is_ascii_word(character as u8) { Shape::Joining } else { Shape::Gap };
    }
    if !covers(&WORD_CLASS, character, character) {
        return Shape::Gap;
    }
    match u32::from(character) {
        0x1100..=0x11FF // Hangul letters
        | 0x2E80..=0x9FFF // radicals, kana, Bopomofo, Han
        | 0xAC00..=0xD7FF // Hangul syllables
        | 0xF900..=0xFAFF // compatibility Han
        | 0xFF66..=0xFFDC // half-width kana and Hangul
        | 0x20000..=0x3FFFF => Shape::Single, // rare Han
        _ => Shape::Joining,
    }
}

/// The character that starts at `at`. A byte that starts none reads as U+FFFD, which is a gap.
pub fn character_at(text: &[u8], at: usize) -> Option<char> {
    let first = text.get(at..text.len().min(at + 4))?.utf8_chunks().next()?;
    Some(first.valid().chars().next().unwrap_or(char::REPLACEMENT_CHARACTER))
}

/// The character that ends at `at`.
pub fn character_before(text: &[u8], at: usize) -> Option<char> {
    character_at(&text[..at], text[..at].iter().rposition(|&byte| !is_continuation(byte))?)
}

#[inline]
pub const fn is_continuation(byte: u8) -> bool {
    byte & 0xC0 == 0x80
}

/// Whether no word runs across offset `at`.
#[inline]
pub fn is_boundary(text: &[u8], at: usize) -> bool {
    if at == 0 || at >= text.len() {
        return true;
    }
    if (text[at - 1] | text[at]).is_ascii() {
        return !(is_ascii_word(text[at - 1]) && is_ascii_word(text[at]));
    }
    [character_before(text, at), character_at(text, at)].iter().any(|side| side.map(shape) != Some(Shape::Joining))
}

/// The start and end of each word.
pub fn word_spans(text: &[u8]) -> impl Iterator<Item = Span> {
    let mut at = 0;
    std::iter::from_fn(move || {
        loop {
            let start = at;
            let (first, width) = step(text, at)?;
            at += width;
            match first {
                Shape::Gap => continue,
                Shape::Single => {}
                Shape::Joining => {
                    while let Some((Shape::Joining, width)) = step(text, at) {
                        at += width;
                    }
                }
            }
            return Some((start, at));
        }
    })
}

/// The shape and the width of the character at `at`.
#[inline]
fn step(text: &[u8], at: usize) -> Option<(Shape, usize)> {
    match *text.get(at)? {
        byte if is_ascii_word(byte) => Some((Shape::Joining, 1)),
        byte if byte.is_ascii() => Some((Shape::Gap, 1)),
        _ => character_at(text, at).map(|character| match shape(character) {
            Shape::Gap => (Shape::Gap, 1),
            word => (word, character.len_utf8()),
        }),
    }
}

/// A character without its case. Whatever a regex takes as the same letter in another case folds alike.
///
/// This is Unicode's simple case folding, except that `İ` folds to `i`. Indexes hold folded words, so it cannot change.
pub fn fold_character(character: char) -> char {
    fn only(mut forms: impl ExactSizeIterator<Item = char>) -> Option<char> {
        if forms.len() == 1 { forms.next() } else { None }
    }
    match character {
        '\0'..='\x7f' => character.to_ascii_lowercase(),
        'İ' => 'i',
        'ı' => 'ı',
        '\u{1fd3}' => '\u{390}',
        '\u{1fe3}' => '\u{3b0}',
        '\u{fb05}' => '\u{fb06}',
        // Cherokee alone folds to its capitals.
        '\u{13a0}'..='\u{13fd}' | '\u{ab70}'..='\u{abbf}' => only(character.to_uppercase()).unwrap_or(character),
        _ => only(only(character.to_uppercase()).unwrap_or(character).to_lowercase()).unwrap_or(character),
    }
}

/// One character for one: offsets in code points hold, and offsets in bytes hold only in ASCII.
pub fn fold(text: &str) -> String {
    if text.is_ascii() { text.to_ascii_lowercase() } else { text.chars().map(fold_character).collect() }
}

/// `fold` for bytes. Those that are not UTF-8 stay as they are.
pub fn fold_bytes(text: &[u8]) -> Vec<u8> {
    if text.is_ascii() {
        return text.to_ascii_lowercase();
    }
    let mut folded = Vec::with_capacity(text.len());
    for chunk in text.utf8_chunks() {
        folded.extend(fold(chunk.valid()).bytes().chain(chunk.invalid().iter().copied()));
    }
    folded
}
