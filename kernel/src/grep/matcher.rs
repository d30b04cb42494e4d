//! A pattern as the matcher that ripgrep's searcher and printers ask for.

use std::ops::ControlFlow::Break;

use grep_matcher::{Captures, LineMatchKind, LineTerminator, Match};
use regex_automata::util::captures;
use regex_automata::{Input, PatternID};

use crate::error::{Error, Result};
use crate::finder::Finder;
use crate::pattern::Pattern;
use crate::stop::Stop;

#[derive(Clone, Copy)]
pub struct Matcher<'a> {
    pub pattern: &'a Pattern,
    pub terminator: LineTerminator,
    pub stop: &'a Stop,
}

pub struct Groups(captures::Captures);

impl Captures for Groups {
    fn len(&self) -> usize {
        self.0.group_len()
    }

    fn get(&self, number: usize) -> Option<Match> {
        self.0.get_group(number).map(|span| Match::new(span.start, span.end))
    }
}

impl Matcher<'_> {
    pub fn first_line_end(&self, text: &[u8]) -> Result<Option<usize>> {
        let mut first = None;
        self.pattern.line_ends(text, self.stop, &mut |end| {
            first = Some(end);
            Break(())
        })?;
        Ok(first)
    }
}

impl grep_matcher::Matcher for Matcher<'_> {
    type Captures = Groups;
    type Error = Error;

    fn find_at(&self, text: &[u8], at: usize) -> Result<Option<Match>> {
        Ok(self.pattern.find_at(text, at).map(|(start, end)| Match::new(start, end)))
    }

    fn find_candidate_line(&self, text: &[u8]) -> Result<Option<LineMatchKind>> {
        Ok(self.first_line_end(text)?.map(LineMatchKind::Confirmed))
    }

    fn line_terminator(&self) -> Option<LineTerminator> {
        (!self.pattern.is_multiline()).then_some(self.terminator)
    }

    fn new_captures(&self) -> Result<Groups> {
        Ok(Groups(self.pattern.with_groups().create_captures()))
    }

    fn captures_at(&self, text: &[u8], at: usize, groups: &mut Groups) -> Result<bool> {
        self.pattern.with_groups().search_captures(&Input::new(text).range(at..), &mut groups.0);
        Ok(groups.0.is_match())
    }

    fn capture_index(&self, name: &str) -> Option<usize> {
        self.pattern.with_groups().group_info().to_index(PatternID::ZERO, name)
    }
}
