//! Lists the commonest terms that start with some letters.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use tantivy::BitSet;
use tantivy::schema::Field;
use tantivy::termdict::TermMerger;

use super::plan::{STEPS_PER_CHECK, past};
use super::{Plan, Snapshot, guarded};
use crate::error::Result;
use crate::stop::Stop;

impl Snapshot {
    pub fn terms(
        &self,
        field: Field,
        prefix: &str,
        within: Plan,
        limit: usize,
        stop: &Stop,
    ) -> Result<Vec<(String, u32)>> {
        guarded(|| {
            let (mut lists, mut streams) = (Vec::new(), Vec::new());
            for (segment, matches) in self.segments.iter().zip(self.matches(within, stop)?) {
                let mut allowed = BitSet::with_max_value(segment.reader.max_doc());
                matches.docs.iter().for_each(|doc| _ = allowed.insert(*doc));
                lists.push((segment, allowed));
                streams.push(segment.field(field)?.terms().range().ge(prefix).lt(past(prefix)).into_stream()?);
            }
            let (mut terms, mut best) = (TermMerger::new(streams), BinaryHeap::<(Reverse<u32>, String)>::new());
            for step in 1.. {
                if !terms.advance() {
                    break;
                }
                if step % STEPS_PER_CHECK == 0 {
                    stop.check()?;
                }
                let least = best.peek().filter(|_| best.len() >= limit).map_or(0, |(count, _)| count.0);
                if terms.current_segment_ords_and_term_infos().map(|(_, term)| term.doc_freq).sum::<u32>() <= least {
                    continue;
                }
                let mut count = 0;
                for (number, term) in terms.current_segment_ords_and_term_infos() {
                    let (segment, allowed) = &lists[number];
                    segment.read_docs(field, &term, |docs| {
                        count += docs.iter().filter(|doc| allowed.contains(**doc)).count() as u32
                    })?;
                }
                if count > least {
                    best.push((Reverse(count), String::from_utf8_lossy(terms.key()).into_owned()));
                    if best.len() > limit {
                        best.pop();
                    }
                }
            }
            Ok(best.into_sorted_vec().into_iter().map(|(count, text)| (text, count.0)).collect())
        })
    }
}
