//! Hands records to tantivy's indexing threads. One commit covers terms and data, so readers see all or nothing.

use std::collections::HashSet;
use std::io;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tantivy::indexer::{IndexWriterOptions, NoMergePolicy};
use tantivy::schema::{Field, OwnedValue, Value};
use tantivy::{IndexWriter, Term};

use super::{AGE, DATA, Index, LOOKUP, OWNER, PLACE, PROJECT, RANK, Snapshot, WEIGHT, data, merges};
use crate::error::{Error, Result};

/// In the doc store, a record whose parts are larger keeps each in a document of its own.
const INLINE_BYTES: usize = 48 << 10;
/// The owner of the empty documents with which format 1 steered merges.
const FILLER: &str = "filler";
/// How much may wait for the indexing threads. Tantivy's own limit counts documents, whatever their size.
const QUEUE_BYTES: usize = 64 << 20;
/// A full queue takes a record after this long anyway, which is how a failed indexing thread comes to light.
const LONGEST_WAIT: Duration = Duration::from_millis(200);

pub struct NewRecord<'a> {
    pub key: &'a str,
    pub project: &'a str,
    pub terms: Vec<(Field, &'a [u8])>,
    pub head: &'a [u8],
    pub parts: Vec<&'a [u8]>,
    pub weight: u64,
    pub rank: u64,
    pub place: &'a str,
    pub age: &'a str,
}

/// Dropping it drops what is not committed, and gives up on merges.
pub struct Writer {
    writer: IndexWriter<Document>,
    before: Snapshot,
    keys: HashSet<String>,
    queue: Arc<Queue>,
}

impl Index {
    /// Each thread fills a segment of its own, and writes it out when it takes `heap_bytes` of memory.
    pub fn writer(&self, threads: usize, heap_bytes: usize) -> Result<Writer> {
        let before = self.snapshot()?;
        let options = IndexWriterOptions::builder().num_worker_threads(threads).num_merge_threads(1);
        let writer = self.0.writer_with_options(options.memory_budget_per_thread(heap_bytes).build());
        let mut writer =
            Writer { writer: writer.map_err(failure)?, before, keys: HashSet::new(), queue: Arc::default() };
        writer.writer.set_merge_policy(Box::new(merges::Policy(self.0.clone())));
        writer.delete(FILLER)?;
        Ok(writer)
    }

    /// Rewrites every segment that has dead documents, which alone takes them out of its files.
    pub fn purge(&self) -> Result<()> {
        let mut writer: IndexWriter =
            self.0.writer_with_options(IndexWriterOptions::builder().build()).map_err(failure)?;
        writer.set_merge_policy(Box::new(NoMergePolicy));
        let segments = self.0.searchable_segment_metas()?.into_iter().filter(|segment| segment.has_deletes());
        for id in segments.map(|segment| segment.id()).collect::<Vec<_>>() {
            writer.merge(&[id]).wait().map_err(failure)?;
        }
        writer.wait_merging_threads().map_err(failure)
    }
}

impl Writer {
    pub fn put(&mut self, record: &NewRecord) -> Result<()> {
        let is_split = !self.has_plugin() && record.parts.iter().map(|part| part.len()).sum::<usize>() > INLINE_BYTES;
        let (inline, apart) = record.parts.split_at(if is_split { 0 } else { record.parts.len() });
        let data = data::pack(record.key, record.head, inline).ok_or_else(|| failure("a record is too large"))?;
        let mut values = vec![(WEIGHT, record.weight.into()), (RANK, record.rank.into())];
        values.extend([(PLACE, record.place.into()), (AGE, record.age.into())]);
        for (field, terms) in &record.terms {
            values.push((*field, str::from_utf8(terms).map_err(failure)?.into()));
        }
        self.delete(record.key)?;
        self.keys.insert(record.key.into());
        self.add(record, record.key.into(), data, values)?;
        for (number, part) in apart.iter().enumerate() {
            self.add(record, format!("{}/{number}", record.key), part.to_vec(), Vec::new())?;
        }
        Ok(())
    }

    pub fn delete(&mut self, key: &str) -> Result<()> {
        // Tantivy applies each deletion to every later segment, so none is made without need.
        if self.keys.contains(key) || self.before.has_held(key)? {
            self.writer.delete_term(Term::from_field_text(OWNER, key));
        }
        Ok(())
    }

    pub fn delete_project(&mut self, project: &str) {
        self.writer.delete_term(Term::from_field_text(PROJECT, project));
    }

    pub fn commit(&mut self) -> Result<()> {
        self.writer.commit().map(drop).map_err(failure)
    }

    /// Waits for the merges under way.
    pub fn close(self) -> Result<()> {
        self.writer.wait_merging_threads().map_err(failure)
    }

    fn has_plugin(&self) -> bool {
        !self.writer.index().custom_plugins().is_empty()
    }

    fn add(&self, of: &NewRecord, lookup: String, data: Vec<u8>, mut values: Vec<(Field, OwnedValue)>) -> Result<()> {
        let text_bytes = |(_, value): &(_, _)| if let OwnedValue::Str(text) = value { text.len() } else { 0 };
        let bytes = data.len() + values.iter().map(text_bytes).sum::<usize>();
        values.extend([(LOOKUP, lookup.into()), (OWNER, of.key.into()), (PROJECT, of.project.into())]);
        values.push((DATA, data.into()));
        self.queue.enter(bytes);
        self.writer
            .add_document(Document { values, is_for_plugin: self.has_plugin(), bytes, queue: self.queue.clone() })
            .map(drop)
            .map_err(failure)
    }
}

/// A failure to write is no sign of damage.
pub fn failure(cause: impl ToString) -> Error {
    Error::Io(io::Error::other(cause.to_string()))
}

/// Counts the bytes of the documents that are not yet indexed.
#[derive(Default)]
struct Queue {
    bytes: Mutex<usize>,
    has_room: Condvar,
}

impl Queue {
    fn lock(&self) -> MutexGuard<'_, usize> {
        self.bytes.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn enter(&self, bytes: usize) {
        let waited = self.has_room.wait_timeout_while(self.lock(), LONGEST_WAIT, |queued| *queued > QUEUE_BYTES);
        *waited.unwrap_or_else(PoisonError::into_inner).0 += bytes;
    }
}

pub struct Document {
    values: Vec<(Field, OwnedValue)>,
    /// Then tantivy is shown only the sort keys.
    is_for_plugin: bool,
    bytes: usize,
    queue: Arc<Queue>,
}

impl Document {
    pub fn texts(&self) -> impl Iterator<Item = (Field, &str)> {
        self.values.iter().filter_map(|(field, value)| Some((*field, value.as_str()?)))
    }

    pub fn data(&self) -> &[u8] {
        self.values.iter().find_map(|(_, value)| value.as_bytes()).unwrap_or_default()
    }
}

impl Drop for Document {
    fn drop(&mut self) {
        *self.queue.lock() -= self.bytes;
        self.queue.has_room.notify_one();
    }
}

impl tantivy::Document for Document {
    type Value<'a> = &'a OwnedValue;
    type FieldsValuesIter<'a> = Box<dyn Iterator<Item = (Field, &'a OwnedValue)> + 'a>;

    fn iter_fields_and_values(&self) -> Self::FieldsValuesIter<'_> {
        let values = self.values.iter().map(|(field, value)| (*field, value));
        Box::new(values.filter(|(field, _)| !self.is_for_plugin || (PLACE..=RANK).contains(field)))
    }
}
