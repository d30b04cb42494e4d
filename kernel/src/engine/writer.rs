//! Hands records to tantivy's indexing threads. One commit covers terms and data, so readers see all or nothing.

use std::collections::HashSet;
use std::io;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tantivy::indexer::{IndexWriterOptions, NoMergePolicy};
use tantivy::schema::{Field, OwnedValue};
use tantivy::{IndexWriter, Term};

use super::{AGE, Index, LOOKUP, OWNER, PLACE, PROJECT, RANK, Snapshot, WEIGHT, data, merges};
use crate::error::{Error, Result};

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
        let NewRecord { key, project, place, age, weight, rank, .. } = *record;
        let data = data::pack(key, record.head, &record.parts).ok_or_else(|| failure("a record is too large"))?;
        let mut texts = Vec::from([(LOOKUP, key), (OWNER, key), (PROJECT, project), (PLACE, place), (AGE, age)]);
        for (field, terms) in &record.terms {
            texts.push((*field, str::from_utf8(terms).map_err(failure)?));
        }
        let bytes = data.len() + texts.iter().map(|(_, text)| text.len()).sum::<usize>();
        self.delete(key)?;
        self.keys.insert(key.into());
        self.queue.enter(bytes);
        let document = Document {
            sort_keys: [(PLACE, place.into()), (AGE, age.into()), (WEIGHT, weight.into()), (RANK, rank.into())],
            texts: texts.into_iter().map(|(field, text)| (field, text.into())).collect(),
            data,
            bytes,
            queue: self.queue.clone(),
        };
        self.writer.add_document(document).map(drop).map_err(failure)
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

/// Tantivy sees only its sort keys. The rest is for `plugin`.
pub struct Document {
    sort_keys: [(Field, OwnedValue); 4],
    pub texts: Vec<(Field, String)>,
    pub data: Vec<u8>,
    bytes: usize,
    queue: Arc<Queue>,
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
        Box::new(self.sort_keys.iter().map(|(field, value)| (*field, value)))
    }
}
