//! Turns the terms of a segment's documents into tantivy's dictionaries, postings, positions and field lengths.
//!
//! Tantivy's own inverter appends each occurrence to its term's list, which misses the processor's caches three times
//! over. This one numbers the terms, notes the numbers as they come, and sorts them by counting once the segment is
//! full.

use std::hash::BuildHasher;
use std::hint::black_box;
use std::io::{self, Write};
use std::{panic, thread};

use foldhash::fast::RandomState;
use tantivy::directory::CompositeWrite;
use tantivy::fieldnorm::{FieldNormsSerializer, FieldNormsWriter};
use tantivy::index::SegmentComponent::{self, Custom, FieldNorms, Positions, Postings, Terms};
use tantivy::postings::FieldSerializer;
use tantivy::schema::{Field, IndexRecordOption, Schema};
use tantivy::tokenizer::MAX_TOKEN_LEN;
use tantivy::{Directory, DocId, Segment};

use super::plan::gallop;
use super::terms::{self, Common};
use super::{LOOKUP, WORDS};

/// This many terms are hashed before any is looked up, so that their waits for memory overlap.
const BATCH: usize = 32;
/// Before each term in `Vocabulary::entries`: its u32 number and its u16 length.
const ENTRY_HEADER: usize = 6;

pub struct Inverter {
    /// By the field's id.
    fields: Vec<FieldInverter>,
    lengths: FieldNormsWriter,
    docs: DocId,
}

impl Inverter {
    pub fn new(schema: &Schema) -> Self {
        let indexed = schema.fields().map_while(|(field, entry)| {
            let option = entry.field_type().index_record_option()?;
            Some(FieldInverter {
                field,
                option,
                vocabulary: Vocabulary::default(),
                tokens: Vec::new(),
                ends: Vec::new(),
            })
        });
        Self { fields: indexed.collect(), lengths: FieldNormsWriter::for_schema(schema), docs: 0 }
    }

    /// Adds the next document, which has each field at most once.
    pub fn add(&mut self, texts: &[(Field, String)]) {
        for &(field, ref text) in texts {
            let Some(FieldInverter { vocabulary, tokens, .. }) = self.fields.get_mut(field.field_id() as usize) else {
                continue;
            };
            let before = tokens.len();
            match field < LOOKUP {
                true => vocabulary.number_all(text.split_ascii_whitespace(), tokens),
                false => vocabulary.number_all([text.as_str()].into_iter(), tokens),
            }
            self.lengths.record(self.docs, field, (tokens.len() - before) as u32);
        }
        self.fields.iter_mut().for_each(|field| field.ends.push(field.tokens.len() as u32));
        self.docs += 1;
    }

    /// With what `write` will need besides.
    pub fn memory_bytes(&self) -> usize {
        let bytes = |FieldInverter { vocabulary, tokens, ends, .. }: &FieldInverter| {
            8 * tokens.len() + 4 * ends.len() + vocabulary.entries.len() + 24 * vocabulary.count as usize
        };
        self.fields.iter().map(bytes).sum()
    }

    /// Replaces the files that tantivy has written for documents in which it saw no terms.
    pub fn write(mut self, segment: &Segment) -> tantivy::Result<()> {
        let replace = |component: SegmentComponent| -> tantivy::Result<_> {
            segment.index().directory().delete(&segment.relative_path(component.clone())).map_err(io::Error::other)?;
            Ok(segment.open_write(component)?)
        };
        self.lengths.fill_up_to_max_doc(self.docs);
        self.lengths.serialize(FieldNormsSerializer::from_write(replace(FieldNorms)?)?, None)?;
        // No record is taken meanwhile, so another core is free. The words are about half of the work.
        let (words, others): (Vec<_>, Vec<_>) =
            self.fields.into_iter().filter(|it| !it.tokens.is_empty()).partition(|it| it.field == WORDS);
        let encode = |fields: Vec<_>| fields.into_iter().map(FieldInverter::encode).collect::<io::Result<Vec<_>>>();
        let encoded = thread::scope(|scope| -> io::Result<_> {
            let words = thread::Builder::new().spawn_scoped(scope, || encode(words))?;
            let others = encode(others);
            Ok([words.join().unwrap_or_else(|cause| panic::resume_unwind(cause))?, others?])
        })?;
        for (number, component) in [Terms, Postings, Positions].into_iter().enumerate() {
            let mut file = CompositeWrite::wrap(replace(component)?);
            for (field, parts, _) in encoded.iter().flatten() {
                file.for_field(*field).write_all(&parts[number])?;
            }
            file.close()?;
        }
        let mut file = CompositeWrite::wrap(segment.open_write(Custom(terms::EXTENSION.into()))?);
        encoded.into_iter().flatten().try_for_each(|(field, _, common)| common.write(field, &mut file))?;
        Ok(file.close()?)
    }
}

struct FieldInverter {
    field: Field,
    option: IndexRecordOption,
    vocabulary: Vocabulary,
    /// The number of each term of each document, in order.
    tokens: Vec<u32>,
    /// Where each document ends in `tokens`.
    ends: Vec<u32>,
}

impl FieldInverter {
    /// The field's dictionary, postings and positions, and its common terms.
    fn encode(self) -> io::Result<(Field, [Vec<u8>; 3], Common)> {
        let Self { field, option, vocabulary: Vocabulary { entries, count, slots, .. }, tokens, ends } = self;
        drop(slots);
        // A counting sort. Afterwards the occurrences of term `n` are `places[bounds[n]..bounds[n + 1]]`: as places in
        // `tokens` if positions are kept, and otherwise as documents.
        let (mut bounds, mut places) = (vec![0u32; count as usize + 2], vec![0u32; tokens.len()]);
        tokens.iter().for_each(|term| bounds[*term as usize + 2] += 1);
        (2..bounds.len()).for_each(|at| bounds[at] += bounds[at - 1]);
        let mut start = 0;
        for (doc, &end) in (0..).zip(&ends) {
            for (place, term) in (start..).zip(&tokens[start as usize..end as usize]) {
                let next = &mut bounds[*term as usize + 1];
                places[*next as usize] = if option.has_positions() { place } else { doc };
                *next += 1;
            }
            start = end;
        }
        drop(tokens);

        let mut parts = [const { Vec::new() }; 3];
        let mut files = parts.each_mut().map(CompositeWrite::wrap);
        let [terms, postings, positions] = files.each_mut().map(|file| file.for_field(field));
        // Without field lengths it skips the bounds on scores, which only tantivy's own searches use.
        let mut out = FieldSerializer::create(option, places.len() as u64, terms, postings, positions, None)?;
        let (mut common, mut deltas) = (Common::new(field)?, Vec::new());
        for (_, at) in sorted(&entries, count) {
            let (number, text) = entry(&entries, at);
            let mut rest = &places[bounds[number as usize] as usize..bounds[number as usize + 1] as usize];
            out.new_term(text, 0, option.has_freq())?;
            let (mut doc, mut doc_freq) = (0, 0);
            while let Some(&first) = rest.first() {
                doc_freq += 1;
                if option.has_positions() {
                    doc = gallop(&ends, doc, first + 1);
                    let mut last = if doc == 0 { 0 } else { ends[doc - 1] };
                    let inside = rest.iter().take_while(|place| **place < ends[doc]);
                    deltas.clear();
                    deltas.extend(inside.map(|&place| place - std::mem::replace(&mut last, place)));
                    out.write_doc(doc as DocId, deltas.len() as u32, &deltas);
                    rest = &rest[deltas.len()..];
                } else {
                    out.write_doc(first, 0, &[]);
                    rest = &rest[gallop(rest, 1, first + 1)..];
                }
            }
            out.close_term()?;
            common.add(text, doc_freq)?;
        }
        out.close()?;
        Ok((field, parts, common))
    }
}

/// Numbers distinct terms in the order in which they first come.
#[derive(Default)]
struct Vocabulary {
    entries: Vec<u8>,
    count: u32,
    /// An open hash table, at most half full. A slot has a term's hash, which is never 0, and its place in `entries`.
    slots: Vec<(u32, u32)>,
    hasher: RandomState,
}

impl Vocabulary {
    fn number_all<'a>(&mut self, terms: impl Iterator<Item = &'a str>, numbers: &mut Vec<u32>) {
        let mut terms = terms.map(str::as_bytes).filter(|term| term.len() <= MAX_TOKEN_LEN).peekable();
        let mut batch = Vec::with_capacity(BATCH);
        while terms.peek().is_some() {
            if 2 * (self.count as usize + BATCH) > self.slots.len() {
                self.grow();
            }
            batch.extend(terms.by_ref().take(BATCH).map(|term| (self.hasher.hash_one(term) as u32 | 1 << 31, term)));
            for (hash, _) in &batch {
                black_box(self.entries.get(self.slots[*hash as usize & (self.slots.len() - 1)].1 as usize).copied());
            }
            numbers.extend(batch.drain(..).map(|(hash, term)| self.number(hash, term)));
        }
    }

    fn number(&mut self, hash: u32, term: &[u8]) -> u32 {
        let mut at = hash as usize;
        loop {
            at &= self.slots.len() - 1;
            match self.slots[at] {
                (0, _) => break,
                (same, place) if same == hash && entry(&self.entries, place).1 == term => {
                    return entry(&self.entries, place).0;
                }
                _ => at += 1,
            }
        }
        self.slots[at] = (hash, u32::try_from(self.entries.len()).expect("a full segment is written out"));
        self.entries.extend(self.count.to_le_bytes());
        self.entries.extend((term.len() as u16).to_le_bytes());
        self.entries.extend_from_slice(term);
        self.count += 1;
        self.count - 1
    }

    fn grow(&mut self) {
        let mut slots = vec![(0, 0); (2 * self.slots.len()).max(8 * BATCH)];
        let mask = slots.len() - 1;
        for slot in self.slots.iter().filter(|(hash, _)| *hash != 0) {
            let free = (slot.0 as usize..).find(|at| slots[at & mask].0 == 0).expect("the table is never full");
            slots[free & mask] = *slot;
        }
        self.slots = slots;
    }
}

/// The number and the text of the term at `place`.
fn entry(entries: &[u8], place: u32) -> (u32, &[u8]) {
    let (&[a, b, c, d, low, high], rest) =
        entries[place as usize..].split_first_chunk::<ENTRY_HEADER>().expect("an entry starts there");
    (u32::from_le_bytes([a, b, c, d]), &rest[..u16::from_le_bytes([low, high]).into()])
}

/// The places of all terms, second in each pair, in the order of their texts.
///
/// Generated names share dozens of bytes, so terms are sorted by seven bytes at a time, held beside their places.
fn sorted(entries: &[u8], count: u32) -> Vec<(u64, u32)> {
    let next = |place: &u32| (*place as usize + ENTRY_HEADER + entry(entries, *place).1.len()).try_into().ok();
    let mut terms = Vec::with_capacity(count as usize);
    terms.extend(std::iter::successors(Some(0), next).take(count as usize).map(|place| (0, place)));
    let mut ties = vec![(0..terms.len(), 0)];
    while let Some((range, depth)) = ties.pop() {
        let (mut start, tied) = (range.start, &mut terms[range]);
        for (key, place) in tied.iter_mut() {
            let rest = &entry(entries, *place).1[depth..];
            *key = match rest.first_chunk() {
                Some(bytes) => u64::from_be_bytes(*bytes) | 0xFF,
                None => {
                    (0..).zip(rest).fold(rest.len() as u64, |key, (at, byte)| key | u64::from(*byte) << (56 - 8 * at))
                }
            };
        }
        tied.sort_unstable_by_key(|(key, _)| *key);
        for run in tied.chunk_by(|one, other| one.0 == other.0) {
            ties.extend((run.len() > 1).then_some((start..start + run.len(), depth + 7)));
            start += run.len();
        }
    }
    terms
}
