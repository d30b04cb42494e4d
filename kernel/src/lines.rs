//! From a file's matches to the lines that are shown. A line is named by the offset of its end.

use std::ops::ControlFlow::{Break, Continue};
use std::sync::Arc;

use memchr::{memchr_iter, memrchr};

use crate::Span;
use crate::error::{Error, Result};
use crate::stop::Stop;
use crate::verify::{File, Marks, Piece, Spans};

/// The part of a very long line that is shown, in code points.
#[derive(Clone, Copy)]
pub struct Window {
    pub width: usize,
    pub before_match: usize,
}

/// As `search.results.Line`.
pub struct Line {
    pub number: usize,
    pub text: String,
    pub text_start: usize,
    pub spans: Vec<Span>,
    pub continues: bool,
    pub scope: Option<String>,
}

/// The lines of a file that hold a match of any of several terms.
pub struct MatchingLines {
    pub file: Arc<File>,
    marks: Vec<Arc<Marks>>,
    merged_ends: Vec<usize>,
}

impl MatchingLines {
    pub fn new(file: Arc<File>, marks: Vec<Arc<Marks>>) -> Self {
        let mut merged_ends = Vec::new();
        if marks.len() > 1 {
            merged_ends.extend(marks.iter().flat_map(|each| &each.line_ends));
            merged_ends.sort();
            merged_ends.dedup();
        }
        Self { file, marks, merged_ends }
    }

    pub fn ends(&self) -> &[usize] {
        if let [only] = &self.marks[..] { &only.line_ends } else { &self.merged_ends }
    }

    /// The chunk that holds a line, and the line's place in it.
    pub fn locate(&self, line_end: usize) -> Result<(Arc<Piece>, Span)> {
        let piece = self.file.piece(self.file.chunk_at(line_end)?)?;
        let end = line_end - piece.offset;
        let before = piece.text.get(..end).ok_or_else(|| Error::damaged("a line lies outside its chunk"))?;
        let start = memrchr(b'\n', before).map_or(0, |at| at + 1);
        Ok((piece, (start, end)))
    }

    /// In order, a line's matches as offsets in the file. Of each term's, only those within `reach` bytes of its first.
    pub fn matches(&self, piece: &Piece, (start, end): Span, reach: usize, stop: &Stop) -> Result<Vec<Span>> {
        let (base, line_end, mut matches) = (piece.offset + start, piece.offset + end, Vec::new());
        for marks in self.marks.iter().filter(|marks| marks.line_ends.binary_search(&line_end).is_ok()) {
            let mut first = None;
            let mut keep = |span: Span| {
                let is_near = span.0.saturating_sub(*first.get_or_insert(span.0)) <= reach;
                matches.extend(is_near.then_some((span.0, span.1.clamp(span.0, line_end))));
                if is_near { Continue(()) } else { Break(()) }
            };
            match &marks.spans {
                Spans::Found(finder) => {
                    finder.spans(&piece.text[start..end], stop, &mut |(from, to)| keep((base + from, base + to)))?;
                }
                Spans::Listed(spans) => {
                    let rest = spans[spans.partition_point(|span| span.0 < base)..].iter().copied();
                    let _ = rest.take_while(|span| span.0 <= line_end).try_for_each(keep);
                }
            }
        }
        matches.sort_unstable();
        Ok(matches)
    }

    /// The lines with these rising ends, which need not match. Without a window they are whole.
    pub fn read(&self, ends: &[usize], window: Option<Window>, stop: &Stop) -> Result<Vec<Line>> {
        let reach = window.map_or(usize::MAX, |window| window.width * char::MAX_LEN_UTF8);
        let (mut counted_to, mut number) = (0, 1);
        let read_one = |&line_end: &usize| {
            stop.check()?;
            let (piece, (start, end)) = self.locate(line_end)?;
            if !(piece.offset..=piece.offset + start).contains(&counted_to) {
                (counted_to, number) = (piece.offset, piece.first_line);
            }
            number += memchr_iter(b'\n', &piece.text[counted_to - piece.offset..start]).count();
            counted_to = piece.offset + start;
            let text = str::from_utf8(&piece.text[start..end]).map_err(Error::damaged)?;
            let matches = self.matches(&piece, (start, end), reach, stop)?;
            let scope = self.file.symbols()?.1.scope_name_at(matches.first().map_or(counted_to, |first| first.0))?;
            Ok(Line { scope, ..Line::new(number, text, counted_to, &matches, window) })
        };
        ends.iter().map(read_one).collect()
    }
}

impl Line {
    fn new(number: usize, text: &str, offset: usize, matches: &[Span], window: Option<Window>) -> Self {
        let mut joined: Vec<Span> = Vec::new();
        for &(start, end) in matches {
            match joined.last_mut() {
                Some(last) if start - offset <= last.1 => last.1 = last.1.max(end - offset),
                _ => joined.push((start - offset, end - offset)),
            }
        }
        let (mut counted_to, mut count) = (0, 0);
        let mut code_points = |at: usize| {
            let at = text.floor_char_boundary(at);
            count += text[counted_to..at].chars().count();
            counted_to = at;
            count
        };
        joined.iter_mut().for_each(|span| *span = (code_points(span.0), code_points(span.1)));
        let length = code_points(text.len());

        let (mut left, mut right, mut shown) = (0, length, text.to_owned());
        if let Some(Window { width, before_match }) = window.filter(|window| length > window.width) {
            left = joined.first().map_or(0, |first| first.0.saturating_sub(before_match).min(length - width));
            (right, shown) = (left + width, text.chars().skip(left).take(width).collect());
        }
        let inside =
            joined.into_iter().map(|(start, end)| (start.clamp(left, right) - left, end.clamp(left, right) - left));
        let spans = inside.filter(|(start, end)| start < end).collect();
        Self { number, text: shown, text_start: left, spans, continues: right < length, scope: None }
    }
}
