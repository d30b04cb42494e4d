//! Answers questions from a file's stored symbols, and reads only the bytes that each one needs.

use std::ops::Range;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use memchr::memchr_iter;

use super::table::Table;
use super::{DEFINITION_XOR_FROM, Definition, FORMAT, FileSymbols, Import, Kind, LOCAL_XOR_FROM, Local, SECTIONS};
use super::{Keywords, PLAIN_FORMAT, PLAIN_SECTIONS, Region, RegionKind};
use crate::Span;
use crate::error::{Error, Result};
use crate::llvm::codec as ir;
use crate::record::Bytes;

/// The symbols of LLVM IR have a header of the same form, with this many sections in `PLAIN_FORMAT`. The first holds the
/// common form.
const IR_SECTIONS: usize = 11;
const WHOLE_TEXT: Span = (0, usize::MAX);

/// The bytes of a file's packed symbols, wherever they are.
#[allow(clippy::len_without_is_empty)]
pub trait Packed: Send + Sync {
    fn len(&self) -> usize;

    /// Exactly these bytes. A range that is not within `len` gives `Error::Damaged`.
    fn read(&self, range: Range<usize>) -> Result<Bytes>;
}

impl Packed for Bytes {
    fn len(&self) -> usize {
        Bytes::len(self)
    }

    fn read(&self, range: Range<usize>) -> Result<Bytes> {
        self.get(range.clone()).map(|_| self.slice(range)).ok_or_else(|| damaged("they are cut short"))
    }
}

pub(super) fn damaged(how: &str) -> Error {
    Error::Damaged(format!("a file's stored symbols are damaged: {how}"))
}

pub(super) fn numbers(bytes: &[u8]) -> impl Iterator<Item = usize> {
    bytes.as_chunks().0.iter().map(|&number| u32::from_le_bytes(number) as usize)
}

/// A function, or a class where there is no function: what a hit is said to be in.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Scope {
    pub name: String,
    pub span: Span,
}

#[derive(Clone, Copy, Default)]
struct ScopeLookUp {
    first_row: Option<usize>,
    offset: usize,
    answer: Option<usize>,
}

/// A section of text, and the end of each of its lines.
struct Lines(Bytes, Vec<usize>);

impl Lines {
    fn new(text: Bytes) -> Self {
        let ends = memchr_iter(b'\n', &text).chain([text.len()]).collect();
        Self(text, ends)
    }

    fn get(&self, number: usize) -> Result<&[u8]> {
        let end = *self.1.get(number).ok_or_else(|| damaged("a line is missing"))?;
        Ok(&self.0[number.checked_sub(1).map_or(0, |before| self.1[before] + 1)..end])
    }
}

pub struct PackedSymbols {
    packed: Arc<dyn Packed>,
    /// Where each section starts, and where the last one ends.
    edges: Vec<usize>,
    regions: OnceLock<Table<3>>,
    definitions: OnceLock<Table<7>>,
    locals: OnceLock<Table<7>>,
    calls: OnceLock<Table<2>>,
    scopes: OnceLock<Table<4>>,
    namesakes: OnceLock<Table<2>>,
    names: OnceLock<Table<2>>,
    scope_names: OnceLock<Lines>,
    facts: OnceLock<Table<2>>,
    fact_texts: OnceLock<Lines>,
    /// The next look-up often goes on from this one.
    last_scope: Mutex<ScopeLookUp>,
}

/// The edges of the sections, if `whole` has a header whose sizes add up. `plain_count` is that of `PLAIN_FORMAT`.
fn section_edges(packed: &dyn Packed, whole: Range<usize>, plain_count: usize) -> Result<Option<Vec<usize>>> {
    if whole.is_empty() {
        return Ok(Some(vec![whole.start; plain_count + 1]));
    }
    let header = packed.read(whole.start..(whole.start + 1 + 4 * ir::SECTIONS.max(SECTIONS)).min(whole.end))?;
    let count = match header[0] {
        PLAIN_FORMAT => plain_count,
        FORMAT => SECTIONS,
        ir::FORMAT if plain_count == IR_SECTIONS => ir::SECTIONS,
        ir::FORMAT => return Ok(None),
        format => return Err(Error::Damaged(format!("a file's symbols have format {format}, from a newer release"))),
    };
    let mut edges = vec![whole.start + 1 + 4 * count];
    numbers(&header[1..]).take(count).for_each(|size| edges.push(edges[edges.len() - 1] + size));
    Ok((edges.get(count) == Some(&whole.end)).then_some(edges))
}

fn lazily<T>(cell: &OnceLock<T>, make: impl FnOnce() -> Result<T>) -> Result<&T> {
    cell.get().map_or_else(|| make().map(|made| cell.get_or_init(|| made)), Ok)
}

fn kind_numbered<T: Copy>(all: &[T], number: usize) -> Result<T> {
    all.get(number).copied().ok_or_else(|| damaged("a kind is unknown"))
}

impl PackedSymbols {
    /// Takes the common form, or that of LLVM IR. The sizes in the header add up for only one of the two.
    pub fn new(packed: Arc<dyn Packed>) -> Result<Self> {
        let mut edges = section_edges(&*packed, 0..packed.len(), PLAIN_SECTIONS)?;
        if edges.is_none()
            && let Some(outer) = section_edges(&*packed, 0..packed.len(), IR_SECTIONS)?
        {
            edges = section_edges(&*packed, outer[0]..outer[1], PLAIN_SECTIONS)?;
        }
        Ok(Self {
            edges: edges.ok_or_else(|| damaged("the sizes of their sections do not add up"))?,
            packed,
            regions: OnceLock::new(),
            definitions: OnceLock::new(),
            locals: OnceLock::new(),
            calls: OnceLock::new(),
            scopes: OnceLock::new(),
            namesakes: OnceLock::new(),
            names: OnceLock::new(),
            scope_names: OnceLock::new(),
            facts: OnceLock::new(),
            fact_texts: OnceLock::new(),
            last_scope: Mutex::default(),
        })
    }

    fn section(&self, number: usize) -> Range<usize> {
        self.edges[number]..self.edges[number + 1]
    }

    fn region_table(&self) -> Result<&Table<3>> {
        lazily(&self.regions, || Table::open(&self.packed, self.section(0), usize::MAX))
    }

    fn definition_table(&self) -> Result<&Table<7>> {
        lazily(&self.definitions, || Table::open(&self.packed, self.section(1), DEFINITION_XOR_FROM))
    }

    fn local_table(&self) -> Result<&Table<7>> {
        lazily(&self.locals, || Table::open(&self.packed, self.section(2), LOCAL_XOR_FROM))
    }

    fn call_table(&self) -> Result<&Table<2>> {
        lazily(&self.calls, || Table::open(&self.packed, self.section(3), usize::MAX))
    }

    fn scope_table(&self) -> Result<&Table<4>> {
        lazily(&self.scopes, || Table::open(&self.packed, self.section(4), usize::MAX))
    }

    fn namesake_table(&self) -> Result<&Table<2>> {
        lazily(&self.namesakes, || Table::open(&self.packed, self.section(5), usize::MAX))
    }

    fn name_table(&self) -> Result<&Table<2>> {
        let section = || if self.has_facts() { self.section(10) } else { 0..0 };
        lazily(&self.names, || Table::open(&self.packed, section(), usize::MAX))
    }

    fn region(&self, row: usize) -> Result<Region> {
        let [start, length, kind] = self.region_table()?.row(row)?;
        Ok(Region { span: (start, start + length), kind: kind_numbered(RegionKind::ALL, kind)? })
    }

    pub fn definition(&self, row: usize) -> Result<Definition> {
        let [start, length, kind, before, after, body, parent] = self.definition_table()?.row(row)?;
        let extent = (start.saturating_sub(before), start + length + after);
        Ok(Definition {
            name: (start, start + length),
            kind: kind_numbered(Kind::ALL, kind / 2)?,
            extent,
            signature_end: extent.1.saturating_sub(body),
            parent: parent.checked_sub(1),
            is_declaration: kind % 2 == 1,
        })
    }

    fn local(&self, row: usize) -> Result<Local> {
        let [start, length, kind, before, after, since, until] = self.local_table()?.row(row)?;
        Ok(Local {
            name: (start, start + length),
            kind: kind_numbered(Kind::ALL, kind)?,
            extent: (start.saturating_sub(before), start + length + after),
            visible: (if since == 0 { start } else { since }, until),
        })
    }

    fn local_definition(&self, row: usize) -> Result<Definition> {
        let Local { name, kind, extent, .. } = self.local(row)?;
        let scope = self.scope_row(name.0)?.map(|scope| self.scope_table()?.row(scope)).transpose()?;
        let parent = scope.map(|[start, _, _, to_name]| start + to_name);
        Ok(Definition { name, kind, extent, signature_end: extent.1, parent, is_declaration: false })
    }

    /// The regions that overlap `span`, in order.
    pub fn regions(&self, span: Span) -> Result<Vec<Region>> {
        let table = self.region_table()?;
        let rows = table.starting_in(span)?;
        (table.covering(span.0)?.unwrap_or(rows.start)..rows.end).map(|row| self.region(row)).collect()
    }

    pub fn region_at(&self, offset: usize) -> Result<Option<RegionKind>> {
        self.region_table()?.covering(offset)?.map(|row| Ok(self.region(row)?.kind)).transpose()
    }

    /// Whether `word`, which starts at `offset`, is or lies in a name: at a use or at a definition.
    pub fn is_reference(&self, word: &[u8], offset: usize, keywords: Option<&Keywords>) -> Result<bool> {
        let is_name = !word.first().is_some_and(u8::is_ascii_digit) && !keywords.is_some_and(|all| all.contains(word));
        Ok((is_name && self.region_table()?.covering(offset)?.is_none()) || self.marked_name_at(offset)?.is_some())
    }

    /// The name of a definition, a local or a call, or the one among `names`, that covers `offset`.
    pub fn marked_name_at(&self, offset: usize) -> Result<Option<Span>> {
        if let Some(span) = self.definition_table()?.span_covering(offset)? {
            return Ok(Some(span));
        }
        if let Some(span) = self.local_table()?.span_covering(offset)? {
            return Ok(Some(span));
        }
        match self.call_table()?.span_covering(offset)? {
            None => self.name_table()?.span_covering(offset),
            span => Ok(span),
        }
    }

    pub fn is_call(&self, offset: usize) -> Result<bool> {
        Ok(self.call_table()?.covering(offset)?.is_some())
    }

    /// Whether `offset` lies outside regions, namesakes and the names of shared definitions.
    pub fn may_be_local(&self, offset: usize) -> Result<bool> {
        Ok(self.region_table()?.covering(offset)?.is_none()
            && self.namesake_table()?.covering(offset)?.is_none()
            && self.definition_table()?.covering(offset)?.is_none())
    }

    /// The definition, other than a local, whose name covers `offset`.
    pub fn shared_definition_at(&self, offset: usize) -> Result<Option<Definition>> {
        self.definition_table()?.covering(offset)?.map(|row| self.definition(row)).transpose()
    }

    pub fn definition_at(&self, offset: usize) -> Result<Option<Definition>> {
        match self.shared_definition_at(offset)? {
            None => self.local_table()?.covering(offset)?.map(|row| self.local_definition(row)).transpose(),
            shared => Ok(shared),
        }
    }

    /// The rows, for `definition`, of the definitions other than locals whose names start in `span`.
    pub fn definition_rows(&self, span: Span) -> Result<Range<usize>> {
        self.definition_table()?.starting_in(span)
    }

    fn shared_definitions(&self, span: Span) -> Result<Vec<Definition>> {
        self.definition_rows(span)?.map(|row| self.definition(row)).collect()
    }

    pub fn definitions(&self, span: Span) -> Result<Vec<Definition>> {
        let mut all = self.shared_definitions(span)?;
        for row in self.local_table()?.starting_in(span)? {
            all.push(self.local_definition(row)?);
        }
        all.sort_by_key(|each| (each.name, each.kind.name()));
        Ok(all)
    }

    pub fn locals_named(&self, text: &[u8], name: &[u8]) -> Result<Vec<Local>> {
        let (table, mut alike) = (self.local_table()?, Vec::new());
        for row in table.starting_in(WHOLE_TEXT)? {
            let (start, end) = table.span(row)?;
            if text.get(start..end) == Some(name) {
                alike.push(self.local(row)?);
            }
        }
        Ok(alike)
    }

    fn scope_row(&self, offset: usize) -> Result<Option<usize>> {
        let table = self.scope_table()?;
        let first_row = table.last_from(offset)?;
        // No lock is held while reading, which may wait for the interpreter's.
        let last_scope = || self.last_scope.lock().unwrap_or_else(PoisonError::into_inner);
        let last = *last_scope();
        let mut answer = if first_row == last.first_row && offset >= last.offset { last.answer } else { first_row };
        while let Some(row) = answer
            && offset >= table.span(row)?.1
        {
            let rows_back = table.cell(row, 2)?;
            answer = row.checked_sub(rows_back).filter(|_| rows_back > 0);
        }
        *last_scope() = ScopeLookUp { first_row, offset, answer };
        Ok(answer)
    }

    /// The innermost scope around `offset`.
    pub fn scope_at(&self, offset: usize) -> Result<Option<Scope>> {
        let Some(row) = self.scope_row(offset)? else { return Ok(None) };
        let names = lazily(&self.scope_names, || Ok(Lines::new(self.packed.read(self.section(6))?)))?;
        let name = String::from_utf8_lossy(names.get(row)?);
        Ok(Some(Scope { name: name.into_owned(), span: self.scope_table()?.span(row)? }))
    }

    pub fn scope_name_at(&self, offset: usize) -> Result<Option<String>> {
        Ok(self.scope_at(offset)?.map(|scope| scope.name))
    }

    pub fn imports(&self) -> Result<Vec<Import>> {
        let parse = |line: &str| {
            let (start, rest) = line.split_once(' ')?;
            let (end, target) = rest.split_once(' ')?;
            Some(Import { span: (start.parse().ok()?, end.parse().ok()?), target: target.to_owned() })
        };
        let lines = self.packed.read(self.section(7))?;
        let imports: Option<_> = String::from_utf8_lossy(&lines).split_terminator('\n').map(parse).collect();
        imports.ok_or_else(|| damaged("an import has no place"))
    }

    /// The names that the call sites in `span` call.
    pub fn calls(&self, span: Span) -> Result<Vec<Span>> {
        let table = self.call_table()?;
        table.starting_in(span)?.map(|row| table.span(row)).collect()
    }

    fn fact_text(&self, number: usize) -> Result<&[u8]> {
        lazily(&self.fact_texts, || Ok(Lines::new(self.packed.read(self.section(9))?)))?.get(number)
    }

    pub fn has_facts(&self) -> bool {
        self.edges.len() > SECTIONS
    }

    pub fn file_facts(&self) -> Result<&[u8]> {
        if self.has_facts() { self.fact_text(0) } else { Ok(b"") }
    }

    /// Where each name with facts starts in `span`, and their text.
    pub fn name_facts(&self, span: Span) -> Result<Vec<(usize, &[u8])>> {
        if !self.has_facts() {
            return Ok(Vec::new());
        }
        let table = lazily(&self.facts, || Table::open(&self.packed, self.section(8), usize::MAX))?;
        table.starting_in(span)?.map(|row| Ok((table.cell(row, 0)?, self.fact_text(table.cell(row, 1)?)?))).collect()
    }

    /// The definitions, other than locals, that are called `name` in `text`: the part of the file from `start`.
    pub fn definitions_named(&self, text: &[u8], start: usize, name: &[u8]) -> Result<Vec<Definition>> {
        let (table, mut alike) = (self.definition_table()?, Vec::new());
        for row in table.starting_in((start, start + text.len()))? {
            let (first, end) = table.span(row)?;
            if text.get(first.wrapping_sub(start)..end.wrapping_sub(start)) == Some(name) {
                alike.push(self.definition(row)?);
            }
        }
        Ok(alike)
    }

    /// What the word lists of an `Analysis` depend on, for `encode` to list them again.
    pub fn word_sources(&self, text: &[u8]) -> Result<FileSymbols> {
        let locals = self.local_table()?;
        let spans = |table: &Table<2>| table.starting_in(WHOLE_TEXT)?.map(|row| table.span(row)).collect::<Result<_>>();
        let found = FileSymbols {
            regions: self.regions(WHOLE_TEXT)?,
            definitions: self.shared_definitions(WHOLE_TEXT)?,
            locals: locals.starting_in(WHOLE_TEXT)?.map(|row| self.local(row)).collect::<Result<_>>()?,
            calls: spans(self.call_table()?)?,
            names: spans(self.name_table()?)?,
            ..FileSymbols::default()
        };
        let fits = found.regions.iter().all(|each| each.span.1 <= text.len())
            && found.definitions.iter().all(|each| each.name.1 <= text.len())
            && found.locals.iter().all(|each| each.name.1 <= text.len())
            && found.calls.iter().chain(&found.names).all(|each| each.1 <= text.len());
        if fits { Ok(found) } else { Err(damaged("they reach past the end of the text")) }
    }
}
