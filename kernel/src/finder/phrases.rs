//! Finds words in a row, punctuated code, and words near one another. All of them may cross lines.

use std::collections::BTreeMap;
use std::ops::ControlFlow::{self, Continue};

use super::Finder;
use super::words::{Word, spelling};
use crate::Span;
use crate::error::Result;
use crate::need::Need;
use crate::pattern::matcher::Matcher;
use crate::pattern::next_character;
use crate::stop::Stop;
use crate::words::{Shape, character_at, fold, fold_character, is_boundary, shape, word_spans};

const ORIGINS_PER_CHECK: usize = 256;

fn all_folded(tokens: &[String]) -> Need {
    Need::All(tokens.iter().map(|token| Need::Literal(fold(token))).collect())
}

/// Tokens in a row, each a word or one mark of punctuation.
///
/// Only white space may lie between them or, if `skips_punctuation`, anything but a word. Matches may overlap, and
/// one that crosses lines gives a span for each line that has a token.
pub struct Sequence {
    first: Matcher,
    rest: Vec<String>,
    ignore_case: bool,
    skips_punctuation: bool,
    need: Need,
}

impl Sequence {
    pub fn new(tokens: &[String], ignore_case: bool, skips_punctuation: bool) -> Self {
        let first = Matcher::new(spelling(tokens.first().map_or("", String::as_str), ignore_case), false);
        let rest = tokens.iter().skip(1).map(|token| if ignore_case { fold(token) } else { token.clone() }).collect();
        Self { first, rest, ignore_case, skips_punctuation, need: all_folded(tokens) }
    }

    fn is_gap(&self, character: char) -> bool {
        match self.skips_punctuation {
            true => shape(character) == Shape::Gap,
            false => character.is_whitespace() || ('\x1c'..='\x1f').contains(&character),
        }
    }

    /// If the other tokens follow the `first`, gives the span in the last line, and adds the others to `earlier`.
    fn follow(&self, text: &[u8], first: Span, earlier: &mut Vec<Span>) -> Option<Span> {
        let (mut start, mut at) = first;
        for token in &self.rest {
            let (end, mut is_new_line) = (at, false);
            while self.is_gap(character_at(text, at)?) {
                is_new_line |= text[at] == b'\n';
                at = next_character(text, at);
            }
            if is_new_line {
                earlier.push((std::mem::replace(&mut start, at), end));
            }
            for wanted in token.chars() {
                let found = character_at(text, at)?;
                (wanted == if self.ignore_case { fold_character(found) } else { found }).then_some(())?;
                at = next_character(text, at);
            }
            is_boundary(text, at).then_some(())?;
        }
        Some((start, at))
    }
}

impl Finder for Sequence {
    fn need(&self) -> &Need {
        &self.need
    }

    fn is_multiline(&self) -> bool {
        true
    }

    fn spans(&self, text: &[u8], stop: &Stop, each: &mut dyn FnMut(Span) -> ControlFlow<()>) -> Result<()> {
        let mut earlier = Vec::new();
        self.first.scan(text, true, stop, &mut |(start, end)| {
            earlier.clear();
            if is_boundary(text, start)
                && is_boundary(text, end)
                && let Some(last) = self.follow(text, (start, end), &mut earlier)
            {
                earlier.iter().copied().chain([last]).try_for_each(&mut *each)?;
            }
            Continue(end)
        })
    }
}

/// Lucene's sloppy phrase: moved back by its place in the phrase, each word is within `slop` of every other.
///
/// Its spans are the words that have a place in some match.
pub struct Proximity {
    distinct: Vec<Word>,
    /// For each place in the phrase, which of `distinct` stands there.
    phrase: Vec<usize>,
    slop: usize,
    need: Need,
}

impl Proximity {
    pub fn new(words: &[String], slop: usize, ignore_case: bool) -> Self {
        let (mut distinct, mut numbers) = (Vec::new(), BTreeMap::new());
        let number = |word: &String| {
            *numbers.entry(if ignore_case { fold(word) } else { word.clone() }).or_insert_with(|| {
                distinct.push(Word::new(word, ignore_case, false));
                distinct.len() - 1
            })
        };
        let phrase = words.iter().map(number).collect();
        Self { distinct, phrase, slop, need: all_folded(words) }
    }

    /// For each of `distinct`, its occurrences with their positions in words. A gap that no match can span is cut
    /// short, and positions start at the length of the phrase, so that none is moved back below 0.
    fn occurrences(&self, text: &[u8], stop: &Stop) -> Result<Vec<Vec<(usize, Span)>>> {
        let mut found = Vec::new();
        for (number, word) in self.distinct.iter().enumerate() {
            stop.check()?;
            word.spans(text, stop, &mut |span| {
                found.push((span, number));
                Continue(())
            })?;
        }
        found.sort();
        let mut occurrences = vec![Vec::new(); self.distinct.len()];
        let (mut position, mut counted_to) = (self.phrase.len(), found.first().map_or(0, |(span, _)| span.0));
        for (span, number) in found {
            position += word_spans(&text[counted_to..span.0]).take(self.phrase.len() + self.slop + 1).count();
            counted_to = span.0;
            occurrences[number].push((position, span));
        }
        Ok(occurrences)
    }
}

impl Finder for Proximity {
    fn need(&self) -> &Need {
        &self.need
    }

    fn is_multiline(&self) -> bool {
        true
    }

    fn spans(&self, text: &[u8], stop: &Stop, each: &mut dyn FnMut(Span) -> ControlFlow<()>) -> Result<()> {
        let occurrences = self.occurrences(text, stop)?;
        let places = || self.phrase.iter().copied().enumerate();
        let first_from = |word: usize, position| occurrences[word].partition_point(|(own, _)| *own < position);
        let mut is_marked: Vec<_> = occurrences.iter().map(|all| vec![false; all.len()]).collect();
        let (mut marked_to, mut unused) = (vec![0; self.phrase.len()], vec![0; self.distinct.len()]);
        let next_origin = |least: usize| {
            let next =
                |(place, word): (usize, usize)| Some(occurrences[word].get(first_from(word, least + place))?.0 - place);
            places().map(next).min().flatten()
        };
        // An origin is where a match would start if none of its words had been moved.
        let origins = std::iter::successors(next_origin(0), |origin| next_origin(origin + 1));
        for (count, origin) in (1usize..).zip(origins) {
            if count.is_multiple_of(ORIGINS_PER_CHECK) {
                stop.check()?;
            }
            unused.fill(0);
            let fits = places().all(|(place, word)| {
                let own = first_from(word, origin + place).max(unused[word]);
                unused[word] = own + 1;
                occurrences[word].get(own).is_some_and(|(position, _)| *position <= origin + place + self.slop)
            });
            for (place, word) in places().take_while(|_| fits) {
                let first = first_from(word, origin + place).max(marked_to[place]);
                marked_to[place] = first_from(word, origin + place + self.slop + 1);
                is_marked[word][first..marked_to[place]].fill(true);
            }
        }
        let all = occurrences.iter().flatten().zip(is_marked.iter().flatten());
        let mut spans: Vec<_> = all.filter_map(|((_, span), is_marked)| is_marked.then_some(*span)).collect();
        spans.sort();
        let _ = spans.into_iter().try_for_each(each);
        Ok(())
    }
}
