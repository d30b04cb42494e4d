//! Has tantivy write, merge and remove our files with the rest of their segments, and inverts terms in its place.

use std::any::Any;

use tantivy::directory::FileSlice;
use tantivy::directory::error::OpenReadError;
use tantivy::index::{SegmentComponent, SegmentReader};
use tantivy::indexer::DocIdMapping;
use tantivy::schema::Schema;
use tantivy::schema::document::ErasedDocument;
use tantivy::{DocId, PluginMergeContext, PluginWriter, PluginWriterContext, Segment, SegmentPlugin, TantivyError};

use super::data::{self, DataWriter};
use super::inverter::Inverter;
use super::writer::Document;
use super::{began_in_format_1, terms};

/// One of our files of a segment. `None` for a segment of format 1.
pub fn open(reader: &SegmentReader, extension: &str) -> tantivy::Result<Option<FileSlice>> {
    match reader.open_read(SegmentComponent::Custom(extension.into())) {
        Err(OpenReadError::FileDoesNotExist(_)) if began_in_format_1(reader.schema()) => Ok(None),
        file => Ok(Some(file?)),
    }
}

pub struct Plugin;

impl SegmentPlugin for Plugin {
    fn extensions(&self) -> &[&str] {
        &[data::EXTENSION, terms::EXTENSION]
    }

    fn create_writer(&self, context: &PluginWriterContext) -> tantivy::Result<Box<dyn PluginWriter>> {
        let (data, inverter) = (DataWriter::new(context.segment)?, Inverter::new(&context.segment.schema()));
        Ok(Box::new(SegmentWriter { data, inverter }))
    }

    /// The index is not sorted, so a merge puts the living documents of its segments one after the other.
    fn merge(&self, context: PluginMergeContext) -> tantivy::Result<()> {
        let mut data = DataWriter::new(context.target_segment)?;
        context.readers.iter().try_for_each(|reader| data.add_living(reader)).map_err(std::io::Error::other)?;
        data.close()?;
        terms::write_common(context.target_segment)
    }
}

struct SegmentWriter {
    data: DataWriter,
    inverter: Inverter,
}

impl PluginWriter for SegmentWriter {
    fn add_document(&mut self, _: DocId, document: &dyn ErasedDocument, _: &Schema) -> tantivy::Result<()> {
        let foreign = || TantivyError::InternalError("a document is of another type".into());
        let document: &Document = document.as_any().downcast_ref().ok_or_else(foreign)?;
        self.inverter.add(&document.texts);
        Ok(self.data.add(&document.data)?)
    }

    /// Tantivy calls this once it has written its own files.
    fn serialize(self: Box<Self>, segment: &Segment, _: Option<&DocIdMapping>) -> tantivy::Result<()> {
        self.data.close()?;
        self.inverter.write(segment)
    }

    fn mem_usage(&self) -> usize {
        self.inverter.memory_bytes()
    }

    fn as_any(&self) -> &dyn Any {
        self
    }

    fn as_any_mut(&mut self) -> &mut dyn Any {
        self
    }
}
