//! Writes the stored form of an IR file's symbols, which `languages/llvm/codec.py` describes beside its reader.

use crate::error::{Error, Result};
use crate::record::Bytes;
use crate::symbols::Packed;

pub const FORMAT: u8 = 3;
pub const SECTIONS: usize = 12;
/// It lacks the last section.
const FIRST_FORMAT: u8 = 1;

pub fn pack(sections: [&[u8]; SECTIONS]) -> Vec<u8> {
    let sizes = sections.map(|section| (section.len() as u32).to_le_bytes());
    [&[&[FORMAT][..], sizes.as_flattened()][..], &sections].concat().concat()
}

/// The sections from HEADS on. Those of the first format have no MARKS.
pub fn unpack_shapes(packed: &dyn Packed) -> Result<([Bytes; 6], Option<Bytes>)> {
    const HEADS: usize = 5;
    let count = match packed.read(0..1)?[0] {
        FORMAT => SECTIONS,
        FIRST_FORMAT => SECTIONS - 1,
        _ => return Err(Error::damaged("a file's IR symbols have an unknown format")),
    };
    let mut edges = vec![1 + 4 * count];
    for &size in packed.read(1..edges[0])?.as_chunks().0 {
        edges.push(edges[edges.len() - 1] + u32::from_le_bytes(size) as usize);
    }
    let (start, all) = (edges[HEADS], packed.read(edges[HEADS]..edges[count])?);
    let section = |number: usize| all.slice(edges[number] - start..edges[number + 1] - start);
    Ok((std::array::from_fn(|at| section(HEADS + at)), (count == SECTIONS).then(|| section(SECTIONS - 1))))
}

pub fn pack_numbers(numbers: &[usize]) -> Vec<u8> {
    let mut planes = Vec::with_capacity(4 * numbers.len());
    (0..4).for_each(|plane| planes.extend(numbers.iter().map(|number| (number >> (8 * plane)) as u8)));
    planes
}

pub fn unpack_numbers(planes: &[u8]) -> Vec<usize> {
    let count = planes.len() / 4;
    let mut numbers = vec![0; count];
    for (plane, bytes) in planes.chunks_exact(count.max(1)).take(4).enumerate() {
        numbers.iter_mut().zip(bytes).for_each(|(number, &byte)| *number |= usize::from(byte) << (8 * plane));
    }
    numbers
}

pub fn pack_rising(numbers: impl IntoIterator<Item = usize>) -> Vec<u8> {
    let steps = numbers.into_iter().scan(0, |last, number| Some(number.wrapping_sub(std::mem::replace(last, number))));
    pack_numbers(&steps.collect::<Vec<_>>())
}

pub fn push_line(lines: &mut Vec<u8>, line: &[u8]) {
    lines.extend((!lines.is_empty()).then_some(b'\n'));
    line.iter().for_each(|&byte| if byte == b'\n' { lines.extend(b"\\n") } else { lines.push(byte) });
}

pub fn lines(lines: &[u8]) -> impl Iterator<Item = &[u8]> {
    lines.split(|&byte| byte == b'\n').filter(|_| !lines.is_empty())
}
