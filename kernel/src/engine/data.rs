//! Where a record's head and parts lie. A record is one document, whose `data` is, with little-endian numbers,
//!
//! ```text
//! u32 length of the head, u16 length of the key, u32 number of parts, u32 end of each; key; head; parts
//! ```
//!
//! A segment's `.data` file holds the data of its documents in order, and then the u64 end of each. The file is mapped,
//! so reading a part copies nothing.
//!
//! A segment of format 1 has its data in tantivy's doc store, which copies a whole document for each read. So there a
//! large record's data lists no parts, and each part is a document of its own. It stays one when its segment is merged.

use std::io::{self, Write};
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use tantivy::directory::{TerminatingWrite, WritePtr};
use tantivy::index::SegmentComponent;
use tantivy::store::StoreReader;
use tantivy::{DocId, Segment, SegmentReader};

use super::{Snapshot, guarded, plugin};
use crate::error::{Error, Result};
use crate::record::{Bytes, Record};

pub const EXTENSION: &str = "data";
const HEADER_BYTES: usize = 10;

/// `None` if a length does not fit its number.
pub fn pack(key: &str, head: &[u8], parts: &[&[u8]]) -> Option<Vec<u8>> {
    let size: usize = parts.iter().map(|part| 4 + part.len()).sum();
    let mut data = Vec::with_capacity(HEADER_BYTES + key.len() + head.len() + size);
    data.extend(u32::try_from(head.len()).ok()?.to_le_bytes());
    data.extend(u16::try_from(key.len()).ok()?.to_le_bytes());
    data.extend(u32::try_from(parts.len()).ok()?.to_le_bytes());
    let mut end = 0;
    for part in parts {
        end += part.len();
        data.extend(u32::try_from(end).ok()?.to_le_bytes());
    }
    [key.as_bytes(), head].iter().chain(parts).for_each(|bytes| data.extend_from_slice(bytes));
    Some(data)
}

/// Reads its data on first use, so that passing over a hit costs next to nothing.
pub struct StoredRecord {
    snapshot: Arc<Snapshot>,
    segment: usize,
    doc: DocId,
    data: OnceLock<Bytes>,
}

impl StoredRecord {
    pub fn new(snapshot: Arc<Snapshot>, segment: usize, doc: DocId) -> Self {
        Self { snapshot, segment, doc, data: OnceLock::new() }
    }

    /// The data, where its head is, and its number of parts.
    fn open(&self) -> Result<(&Bytes, Range<usize>, usize)> {
        let data = match self.data.get() {
            Some(data) => data,
            None => {
                let data = self.snapshot.segments[self.segment].data.get(self.doc)?;
                self.data.get_or_init(|| data)
            }
        };
        let (head, key, parts) = (number::<4>(data, 0)?, number::<2>(data, 4)?, number::<4>(data, 6)?);
        let start = HEADER_BYTES + 4 * parts + key;
        Ok((data, start..start + head, parts))
    }
}

impl Record for StoredRecord {
    fn head(&self) -> Result<Bytes> {
        let (data, head, _) = self.open()?;
        slice(data, head)
    }

    fn part(&self, part: usize) -> Result<Bytes> {
        let (data, head, parts) = self.open()?;
        if part < parts {
            let end_of = |part| number::<4>(data, HEADER_BYTES + 4 * part);
            let start = if part == 0 { 0 } else { end_of(part - 1)? };
            return slice(data, head.end + start..head.end + end_of(part)?);
        }
        let key = slice(data, HEADER_BYTES + 4 * parts..head.start)?;
        let key = String::from_utf8_lossy(&key);
        match self.snapshot.locate(&format!("{key}/{part}"))? {
            Some((segment, doc)) => self.snapshot.segments[segment].data.get(doc),
            None => Err(Error::damaged(format!("record {key} has lost a part"))),
        }
    }
}

fn cut_short() -> Error {
    Error::damaged("a record's data is cut short")
}

fn number<const BYTES: usize>(data: &[u8], at: usize) -> Result<usize> {
    let mut bytes = [0; 8];
    bytes[..BYTES].copy_from_slice(data.get(at..).and_then(|rest| rest.get(..BYTES)).ok_or_else(cut_short)?);
    Ok(u64::from_le_bytes(bytes) as usize)
}

fn slice(data: &Bytes, range: Range<usize>) -> Result<Bytes> {
    data.get(range.clone()).ok_or_else(cut_short)?;
    Ok(data.slice(range))
}

/// The data of one segment's documents.
pub enum Data {
    File { records: Bytes, ends: Bytes },
    DocStore(StoreReader),
}

impl Data {
    pub fn open(reader: &SegmentReader) -> Result<Self> {
        let Some(file) = plugin::open(reader, EXTENSION)? else {
            return Ok(Self::DocStore(reader.get_store_reader(0)?)); // Its cache would be behind a lock.
        };
        let file = file.read_bytes()?;
        let size = file.len().checked_sub(8 * reader.max_doc() as usize).ok_or_else(cut_short)?;
        let (records, ends) = file.split(size);
        Ok(Self::File { records, ends })
    }

    fn get(&self, doc: DocId) -> Result<Bytes> {
        match self {
            Self::File { records, ends } => {
                let end_of = |doc| number::<8>(ends, 8 * doc as usize);
                slice(records, if doc == 0 { 0 } else { end_of(doc - 1)? }..end_of(doc)?)
            }
            // The value follows a count of fields, a field and a type, in six bytes, and its length, whose last byte
            // has the high bit set. Tantivy's own decoding would copy it a byte at a time.
            Self::DocStore(store) => guarded(|| {
                let stored = store.get_document_bytes(doc)?;
                let last = stored.iter().skip(6).position(|byte| byte & 0x80 != 0).ok_or_else(cut_short)?;
                slice(&stored, 7 + last..stored.len())
            }),
        }
    }
}

pub struct DataWriter {
    file: WritePtr,
    ends: Vec<u64>,
}

impl DataWriter {
    pub fn new(segment: &Segment) -> tantivy::Result<Self> {
        Ok(Self { file: segment.open_write(SegmentComponent::Custom(EXTENSION.into()))?, ends: Vec::new() })
    }

    pub fn add(&mut self, data: &[u8]) -> io::Result<()> {
        self.ends.push(self.ends.last().unwrap_or(&0) + data.len() as u64);
        self.file.write_all(data)
    }

    pub fn add_living(&mut self, reader: &SegmentReader) -> Result<()> {
        let data = Data::open(reader)?;
        reader.doc_ids_alive().try_for_each(|doc| Ok(self.add(&data.get(doc)?)?))
    }

    pub fn close(mut self) -> io::Result<()> {
        self.ends.iter().try_for_each(|end| self.file.write_all(&end.to_le_bytes()))?;
        self.file.terminate()
    }
}
