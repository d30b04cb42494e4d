//! Lists the commonest terms that start with some letters.
//!
//! One letter starts up to a million names, nearly all of them in a file or two. So each segment has a `.common` file,
//! with a second dictionary for each listed field that holds only its common terms. Those are tried first, and mostly
//! show that no other term can be among the commonest.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::io::{self, Write};

use tantivy::BitSet;
use tantivy::directory::{CompositeFile, CompositeWrite};
use tantivy::index::SegmentComponent;
use tantivy::postings::TermInfo;
use tantivy::schema::Field;
use tantivy::termdict::{TermDictionary, TermDictionaryBuilder, TermMerger, TermStreamer};

use super::plan::{STEPS_PER_CHECK, past};
use super::snapshot::Segment;
use super::{DEFS, Plan, REFS, Snapshot, guarded};
use crate::error::Result;
use crate::stop::Stop;

pub const EXTENSION: &str = "common";
/// A term is common if more documents of its segment than this have it.
const RARE_DOCS: u32 = 2;

/// Builds the dictionary of one field's common terms.
pub struct Common(TermDictionaryBuilder<Vec<u8>>);

impl Common {
    /// `None` if the field is never listed.
    pub fn new(field: Field) -> io::Result<Option<Self>> {
        [REFS, DEFS].contains(&field).then(|| TermDictionaryBuilder::create(Vec::new()).map(Self)).transpose()
    }

    /// Takes all terms, in order.
    pub fn add(&mut self, text: &[u8], doc_freq: u32) -> io::Result<()> {
        if doc_freq > RARE_DOCS { self.0.insert(text, &TermInfo { doc_freq, ..TermInfo::default() }) } else { Ok(()) }
    }

    pub fn finish(self) -> io::Result<Vec<u8>> {
        self.0.finish()
    }
}

/// Writes a merged segment's `.common` file, from its dictionaries.
pub fn write_common(segment: &tantivy::Segment) -> tantivy::Result<()> {
    let dictionaries = CompositeFile::open(&segment.open_read(SegmentComponent::Terms)?)?;
    let mut file = CompositeWrite::wrap(segment.open_write(SegmentComponent::Custom(EXTENSION.into()))?);
    for (field, _) in segment.schema().fields() {
        let Some((mut common, all)) = Common::new(field)?.zip(dictionaries.open_read(field)) else { continue };
        let all = TermDictionary::open(all)?;
        let mut terms = all.stream()?;
        while let Some((text, term)) = terms.next() {
            common.add(text, term.doc_freq)?;
        }
        file.for_field(field).write_all(&common.finish()?)?;
    }
    Ok(file.close()?)
}

/// One field of one segment.
struct List<'a> {
    segment: &'a Segment,
    field: Field,
    allowed: &'a BitSet,
    all: &'a TermDictionary,
    common: Option<TermDictionary>,
}

impl Snapshot {
    /// See `engine.protocol.Snapshot.terms`. `letters` has the characters that may stand at each place of the start.
    pub fn terms(
        &self,
        fields: &[Field],
        letters: &[String],
        within: Plan,
        limit: usize,
        stop: &Stop,
    ) -> Result<Vec<(String, u32)>> {
        guarded(|| {
            let mut segments = Vec::new();
            for (segment, matches) in self.segments.iter().zip(self.matches(within, stop)?) {
                let mut allowed = BitSet::with_max_value(segment.reader.max_doc());
                matches.docs.iter().for_each(|doc| _ = allowed.insert(*doc));
                segments.extend((!matches.docs.is_empty()).then_some((segment, allowed)));
            }
            let mut lists = Vec::new();
            for (segment, allowed) in &segments {
                for &field in fields {
                    let common = segment.common.as_ref().and_then(|file| file.open_read(field));
                    let (all, common) = (segment.field(field)?.terms(), common.map(TermDictionary::open).transpose()?);
                    lists.push(List { segment, field, allowed, all, common });
                }
            }
            let starts = spellings(&lists, letters, stop)?;
            lists.retain(|list| starts.iter().any(|start| list.has(start)));
            let best = commonest(&lists, &starts, true, limit, 0, stop)?;
            let least = best.get(limit.wrapping_sub(1)).map_or(0, |(_, count)| *count);
            let most_unseen = RARE_DOCS * lists.iter().filter(|list| list.common.is_some()).count() as u32;
            if least > most_unseen || most_unseen == 0 {
                return Ok(best);
            }
            commonest(&lists, &starts, false, limit, least.saturating_sub(1), stop)
        })
    }
}

impl List<'_> {
    fn has(&self, start: &str) -> bool {
        starting(self.all, start).is_ok_and(|mut terms| terms.advance())
    }
}

fn starting<'a>(dictionary: &'a TermDictionary, start: &str) -> Result<TermStreamer<'a>> {
    Ok(dictionary.range().ge(start).lt(past(start)).into_stream()?)
}

/// The ways to choose from `letters` with which some term starts, in order.
fn spellings(lists: &[List], letters: &[String], stop: &Stop) -> Result<Vec<String>> {
    let mut starts = vec![String::new()];
    for choices in letters {
        stop.check()?;
        starts =
            starts.iter().flat_map(|start| choices.chars().map(move |letter| format!("{start}{letter}"))).collect();
        starts.retain(|start| lists.iter().any(|list| list.has(start)));
    }
    starts.sort();
    Ok(starts)
}

/// The terms that are in more than `floor` documents. With `only_common`, those that are common in some list.
fn commonest(
    lists: &[List],
    starts: &[String],
    only_common: bool,
    limit: usize,
    floor: u32,
    stop: &Stop,
) -> Result<Vec<(String, u32)>> {
    let walked: Vec<_> = lists.iter().map(|list| list.common.as_ref().filter(|_| only_common)).collect();
    let unseen: Vec<_> = walked.iter().map(|common| if common.is_some() { RARE_DOCS } else { 0 }).collect();
    let (mut best, mut bounds, mut steps) = (BinaryHeap::<(Reverse<u32>, String)>::new(), Vec::new(), 0);
    for start in starts {
        let streams = lists.iter().zip(&walked).map(|(list, common)| starting(common.unwrap_or(list.all), start));
        let mut terms = TermMerger::new(streams.collect::<Result<_>>()?);
        while terms.advance() {
            steps += 1;
            if steps % STEPS_PER_CHECK == 0 {
                stop.check()?;
            }
            // Terms come in order, so one that ties with the last of the best loses.
            let least = best.peek().filter(|_| best.len() >= limit).map_or(floor, |(count, _)| count.0);
            bounds.clone_from(&unseen);
            terms.current_segment_ords_and_term_infos().for_each(|(list, term)| bounds[list] = term.doc_freq);
            if bounds.iter().sum::<u32>() <= least {
                continue;
            }
            let mut count = 0;
            for (list, _) in lists.iter().zip(&bounds).filter(|(_, bound)| **bound > 0) {
                if let Some(term) = list.all.get(terms.key())? {
                    let allowed = |docs: &[u32]| docs.iter().filter(|doc| list.allowed.contains(**doc)).count() as u32;
                    list.segment.read_docs(list.field, &term, |docs| count += allowed(docs))?;
                }
            }
            if count > least {
                best.push((Reverse(count), String::from_utf8_lossy(terms.key()).into_owned()));
                if best.len() > limit {
                    best.pop();
                }
            }
        }
    }
    Ok(best.into_sorted_vec().into_iter().map(|(count, text)| (text, count.0)).collect())
}
