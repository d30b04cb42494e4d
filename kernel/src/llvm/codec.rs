//! Writes the stored form of an IR file's symbols, which `languages/llvm/codec.py` describes beside its reader.

use crate::error::{Error, Result};

const FORMAT: u8 = 1;
const SECTIONS: usize = 11;

pub fn pack(sections: [&[u8]; SECTIONS]) -> Vec<u8> {
    let sizes = sections.map(|section| (section.len() as u32).to_le_bytes());
    [&[&[FORMAT][..], sizes.as_flattened()][..], &sections].concat().concat()
}

pub fn unpack(packed: &[u8]) -> Result<[&[u8]; SECTIONS]> {
    let damaged = || Error::damaged("a file's IR symbols are not whole");
    let body = packed.strip_prefix(&[FORMAT]).ok_or_else(damaged)?;
    let (sizes, mut rest) = body.split_at_checked(4 * SECTIONS).ok_or_else(damaged)?;
    let mut sections = [&[][..]; SECTIONS];
    for (section, &size) in sections.iter_mut().zip(sizes.as_chunks().0) {
        (*section, rest) = rest.split_at_checked(u32::from_le_bytes(size) as usize).ok_or_else(damaged)?;
    }
    Ok(sections)
}

pub fn pack_numbers(numbers: &[usize]) -> Vec<u8> {
    let mut planes = Vec::with_capacity(4 * numbers.len());
    (0..4).for_each(|plane| planes.extend(numbers.iter().map(|number| (number >> (8 * plane)) as u8)));
    planes
}

pub fn unpack_numbers(planes: &[u8]) -> Vec<usize> {
    let count = planes.len() / 4;
    (0..count).map(|at| (0..4).map(|plane| usize::from(planes[plane * count + at]) << (8 * plane)).sum()).collect()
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
