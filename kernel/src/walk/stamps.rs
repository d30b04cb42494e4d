//! The stamps of a manifest's files, packed so that a walk can compare them in place.
//!
//! For each folder: its path with a closing `/` (nothing for the top), a NUL, the length of its files as a `u32`, and
//! its files. For each file: its name, a NUL, and its `Stamp`. The CRC-32 of all that comes last. Numbers are
//! little-endian.

use std::collections::BTreeMap;

use foldhash::HashMap;

use crate::error::{Error, Result};

/// Size, modification time and change time, each as an `i64`. Times are in nanoseconds.
pub type Stamp = [[u8; 8]; 3];

/// No file has a negative size.
const FITS_NOTHING: Stamp = [[0xff; 8]; 3];

pub fn stamp(size: u64, mtime_ns: i128, ctime_ns: i128) -> Option<Stamp> {
    let [size, mtime, ctime] = [size.into(), mtime_ns, ctime_ns].map(|number| i64::try_from(number).ok());
    Some([size?, mtime?, ctime?].map(i64::to_le_bytes))
}

/// Takes paths, each with `SIZE:MTIME:CTIME`. Any other text fits no file.
pub fn pack<'a>(files: impl IntoIterator<Item = (&'a [u8], &'a str)>) -> Vec<u8> {
    let mut folders = BTreeMap::<&[u8], Vec<u8>>::new();
    for (path, text) in files {
        let (folder, name) = path.split_at(memchr::memrchr(b'/', path).map_or(0, |slash| slash + 1));
        let stamp = parse(text).unwrap_or(FITS_NOTHING);
        folders.entry(folder).or_default().extend([name, b"\0", stamp.as_flattened()].into_iter().flatten());
    }
    let mut packed = Vec::new();
    for (folder, files) in folders {
        packed.extend([folder, b"\0", &(files.len() as u32).to_le_bytes(), &files].concat());
    }
    packed.extend(crc32fast::hash(&packed).to_le_bytes());
    packed
}

fn parse(text: &str) -> Option<Stamp> {
    let (size, times) = text.split_once(':')?;
    let (mtime, ctime) = times.split_once(':')?;
    stamp(size.parse().ok()?, mtime.parse().ok()?, ctime.parse().ok()?)
}

pub type Folders<'a> = HashMap<&'a [u8], Files<'a>>;

/// No folder may be in two shards.
pub fn folders<'a>(shards: impl IntoIterator<Item = &'a [u8]>) -> Result<Folders<'a>> {
    let mut folders = HashMap::default();
    for shard in shards {
        let checked = shard.split_last_chunk().filter(|(body, sum)| crc32fast::hash(body).to_le_bytes() == **sum);
        let mut rest = checked.ok_or_else(damaged)?.0;
        while !rest.is_empty() {
            let (folder, length) = take_entry::<4>(&mut rest)?;
            folders.insert(folder, Files(rest.split_off(..u32::from_le_bytes(*length) as usize).ok_or_else(damaged)?));
        }
    }
    Ok(folders)
}

#[derive(Clone, Copy, Default)]
pub struct Files<'a>(&'a [u8]);

impl<'a> Files<'a> {
    /// Each name with its flattened `Stamp`.
    pub fn by_name(self) -> Result<HashMap<&'a [u8], &'a [u8; 24]>> {
        let mut rest = self.0;
        // A name has about a dozen bytes.
        let mut files = HashMap::with_capacity_and_hasher(rest.len() / 36, Default::default());
        while !rest.is_empty() {
            files.extend([take_entry(&mut rest)?]);
        }
        Ok(files)
    }
}

/// Takes a name, its NUL, and `N` bytes more.
fn take_entry<'a, const N: usize>(rest: &mut &'a [u8]) -> Result<(&'a [u8], &'a [u8; N])> {
    let (name, after) = rest.split_at(memchr::memchr(0, rest).ok_or_else(damaged)?);
    let (value, after) = after[1..].split_first_chunk().ok_or_else(damaged)?;
    *rest = after;
    Ok((name, value))
}

fn damaged() -> Error {
    Error::damaged("the stamps of a manifest cannot be read")
}
