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
#[inline]
pub fn word_spans(text: &[u8]) -> impl Iterator<Item = Span> {
    let mut ascii_edges = text.is_ascii().then_some(AsciiEdges { text, block_end: 0, edges: 0, ends_in_word: false });
    let mut at = 0;
    std::iter::from_fn(move || {
        if let Some(edges) = &mut ascii_edges {
            return Some((edges.next()?, edges.next()?));
        }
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

/// Where words start and end, in turn. It classifies 64 bytes at once, since a branch for each byte is mispredicted
/// at every edge.
struct AsciiEdges<'a> {
    text: &'a [u8],
    block_end: usize,
    /// A bit for each edge in the block that has not been given yet.
    edges: u64,
    ends_in_word: bool,
}

impl AsciiEdges<'_> {
    #[inline]
    fn next(&mut self) -> Option<usize> {
        while self.edges == 0 {
            let in_word = word_bits(self.text.get(self.block_end..)?);
            self.edges = in_word ^ (in_word << 1 | u64::from(self.ends_in_word));
            self.ends_in_word = in_word >> 63 == 1;
            self.block_end += 64;
        }
        let edge = self.block_end - 64 + self.edges.trailing_zeros() as usize;
        self.edges &= self.edges - 1;
        Some(edge)
    }
}

/// A bit for each of the first 64 bytes that belongs to a word. The compiler vectorises it.
fn word_bits(text: &[u8]) -> u64 {
    let mut block = [0; 64];
    match text.first_chunk() {
        Some(whole) => block = *whole,
        None => block[..text.len()].copy_from_slice(text),
    }
    for byte in &mut block {
        *byte = u8::from(((*byte | 32).wrapping_sub(b'a') < 26) | (byte.wrapping_sub(b'0') < 10) | (*byte == b'_'));
    }
    gather_bits(&block)
}

/// A bit for each byte, which is 0 or 1.
#[inline]
pub fn gather_bits(flags: &[u8; 64]) -> u64 {
    // The product has the lowest bit of each of eight bytes in its highest byte.
    let gather = |eight: &[u8; 8]| u64::from_le_bytes(*eight).wrapping_mul(0x0102_0408_1020_4080) >> 56;
    flags.as_chunks().0.iter().rev().fold(0, |bits, eight| bits << 8 | gather(eight))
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

#[test]
fn ascii_is_split_as_other_text_is() {
    let mut chance = fastrand::Rng::with_seed(0);
    for length in (0..200).cycle().take(4000) {
        let ascii: Vec<u8> = (0..length).map(|_| if chance.bool() { b'a' } else { chance.u8(..128) }).collect();
        assert!(word_spans(&ascii).eq(word_spans(&[&ascii, "…".as_bytes()].concat())), "{ascii:?}");
    }
}
