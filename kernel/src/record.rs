//! The stored data of a record, from whichever engine holds it.

use tantivy::directory::OwnedBytes;

use crate::error::Result;

/// Bytes that are cheap to clone and to slice.
pub type Bytes = OwnedBytes;

pub trait Record: Send + Sync {
    fn head(&self) -> Result<Bytes>;

    fn part(&self, number: usize) -> Result<Bytes>;

    /// Says that these parts are about to be read, so that a remote engine can fetch them together.
    fn expect(&self, _numbers: &mut dyn Iterator<Item = usize>) -> Result<()> {
        Ok(())
    }
}

/// The records that a search found, in its order. Any thread may read any of them.
pub trait Records: Send + Sync {
    /// `None` past the last.
    fn record(&self, at: usize) -> Result<Option<std::sync::Arc<dyn Record>>>;
}
