//! Spans, sorted by start, in columns. A table without rows has no bytes.
//!
//! ```text
//! u32       rows
//! u8        columns
//! u8 each   the planes of each column, 0 to 4
//! u32 each  the start of every BLOCK_ROWS-th row
//! planes    for each column, the lowest byte of every row, then the next byte, and so on
//! ```
//!
//! Planes put like bytes together, which is what makes the table compress, and let one block be read without the
//! rest. Column 0 is the distance from the start of the row before (0 in a block's first row), and column 1 the length.
//! A column that is XORed with the row before it in the block makes siblings cost nothing.

use std::array;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use super::reader::{Packed, damaged, numbers};
use crate::Span;
use crate::error::Result;

const BLOCK_ROWS: usize = 128;

/// `cells` gives a row's start and length, and then its other columns. Those from `xor_from` on are XORed.
pub fn pack<T, const N: usize>(rows: &[T], xor_from: usize, cells: impl Fn(&T) -> [usize; N]) -> Vec<u8> {
    if rows.is_empty() {
        return Vec::new();
    }
    let mut rows: Vec<[u32; N]> = rows.iter().map(|row| cells(row).map(|cell| cell as u32)).collect();
    let block_starts: Vec<u8> = rows.iter().step_by(BLOCK_ROWS).flat_map(|row| row[0].to_le_bytes()).collect();
    for block in rows.chunks_mut(BLOCK_ROWS) {
        for at in (1..block.len()).rev() {
            block[at][0] -= block[at - 1][0];
            (xor_from..N).for_each(|column| block[at][column] ^= block[at - 1][column]);
        }
        block[0][0] = 0;
    }
    let bits = rows.iter().fold([0; N], |bits, row| array::from_fn(|column| bits[column] | row[column]));
    let planes = bits.map(|bits: u32| 4 - (bits.leading_zeros() / 8) as u8);
    let mut packed = [&(rows.len() as u32).to_le_bytes()[..], &[N as u8], &planes, &block_starts].concat();
    for (column, planes) in planes.into_iter().enumerate() {
        (0..planes).for_each(|plane| packed.extend(rows.iter().map(|row| (row[column] >> (8 * plane)) as u8)));
    }
    packed
}

/// A stored table of `N` columns. One column of one block is unpacked at a time, when it is first needed.
pub struct Table<const N: usize> {
    packed: Arc<dyn Packed>,
    rows: usize,
    xor_from: usize,
    /// Where each column's planes are.
    columns: [Range<usize>; N],
    block_starts: Vec<usize>,
    blocks: Vec<[OnceLock<Box<[u32]>>; N]>,
}

impl<const N: usize> Table<N> {
    pub fn open(packed: &Arc<dyn Packed>, section: Range<usize>, xor_from: usize) -> Result<Self> {
        let (mut rows, mut block_starts, mut columns) = (0, Vec::new(), array::from_fn(|_| 0..0));
        if !section.is_empty() {
            let header_end = section.start + 5 + N;
            let header = packed.read(section.start..header_end)?;
            rows = numbers(&header).next().unwrap_or(0);
            let directory = header_end..header_end + 4 * rows.div_ceil(BLOCK_ROWS);
            let mut end = directory.end;
            for (column, &planes) in columns.iter_mut().zip(&header[5..]) {
                *column = end..end + rows * usize::from(planes);
                end = column.end;
            }
            if usize::from(header[4]) != N || header[5..].iter().any(|&planes| planes > 4) || end != section.end {
                return Err(damaged("a table does not fit its section"));
            }
            block_starts = numbers(&packed.read(directory)?).collect();
        }
        let blocks = block_starts.iter().map(|_| array::from_fn(|_| OnceLock::new())).collect();
        Ok(Self { packed: packed.clone(), rows, xor_from, columns, block_starts, blocks })
    }

    fn column(&self, block: usize, column: usize) -> Result<&[u32]> {
        if let Some(cells) = self.blocks[block][column].get() {
            return Ok(cells);
        }
        let first = block * BLOCK_ROWS;
        let mut cells = vec![0u32; BLOCK_ROWS.min(self.rows - first)];
        for (plane, start) in self.columns[column].clone().step_by(self.rows).enumerate() {
            let bytes = self.packed.read(start + first..start + first + cells.len())?;
            cells.iter_mut().zip(bytes.iter()).for_each(|(cell, &byte)| *cell |= u32::from(byte) << (8 * plane));
        }
        if column == 0 {
            cells[0] = self.block_starts[block] as u32;
            (1..cells.len()).for_each(|at| cells[at] = cells[at].saturating_add(cells[at - 1]));
        } else if column >= self.xor_from {
            (1..cells.len()).for_each(|at| cells[at] ^= cells[at - 1]);
        }
        Ok(self.blocks[block][column].get_or_init(|| cells.into()))
    }

    pub fn cell(&self, row: usize, column: usize) -> Result<usize> {
        Ok(self.column(row / BLOCK_ROWS, column)?[row % BLOCK_ROWS] as usize)
    }

    pub fn row(&self, row: usize) -> Result<[usize; N]> {
        let mut cells = [0; N];
        for (column, cell) in cells.iter_mut().enumerate() {
            *cell = self.cell(row, column)?;
        }
        Ok(cells)
    }

    pub fn span(&self, row: usize) -> Result<Span> {
        let start = self.cell(row, 0)?;
        Ok((start, start + self.cell(row, 1)?))
    }

    /// How many rows start before `offset`.
    fn count_before(&self, offset: usize) -> Result<usize> {
        let Some(block) = self.block_starts.partition_point(|&start| start < offset).checked_sub(1) else {
            return Ok(0);
        };
        Ok(block * BLOCK_ROWS + self.column(block, 0)?.partition_point(|&start| (start as usize) < offset))
    }

    pub fn starting_in(&self, (start, end): Span) -> Result<Range<usize>> {
        Ok(self.count_before(start)?..self.count_before(end)?)
    }

    /// The last row that starts at or before `offset`.
    pub fn last_from(&self, offset: usize) -> Result<Option<usize>> {
        Ok(self.count_before(offset.saturating_add(1))?.checked_sub(1))
    }

    pub fn covering(&self, offset: usize) -> Result<Option<usize>> {
        Ok(match self.last_from(offset)? {
            Some(row) if offset < self.span(row)?.1 => Some(row),
            _ => None,
        })
    }

    pub fn span_covering(&self, offset: usize) -> Result<Option<Span>> {
        self.covering(offset)?.map(|row| self.span(row)).transpose()
    }
}
