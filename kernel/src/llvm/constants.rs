//! The leaves of constants, which `languages/llvm/codec.py` describes. A value has one leaf, however it is spelt.

use std::borrow::Cow;

use super::{floats, integers, types};

/// A checksum stands for a longer type. A phi writes its type once, and each of its constants would repeat it.
const LONGEST_TYPE: usize = 1024;

/// `type_` is empty where it is unknown.
pub fn leaf(type_: &[u8], written: &[u8]) -> Vec<u8> {
    let Some(lanes) = lanes(type_, written) else { return scalar(type_, written) };
    let type_ = if types::is_vector(type_) { type_ } else { b"<x>" };
    let value = |lane| split(lane).1;
    let listed = || [b"<", &*lanes.iter().map(|lane| value(lane)).collect::<Vec<_>>().join(&b','), b">"].concat();
    let mut defined = lanes.iter().filter(|lane| value(lane) != b"poison");
    match defined.next() {
        None => other(type_, b"poison"),
        Some(first) if defined.any(|lane| lane != first) => other(type_, &listed()),
        Some(first) if lanes.iter().any(|lane| lane != first) => [type_, b" ", first, b"\t", &listed()].concat(),
        Some(first) if value(first) == b"undef" => other(type_, b"undef"),
        Some(first) => [type_, b" ", first].concat(),
    }
}

/// What stands before and after a leaf's first space.
pub fn split(leaf: &[u8]) -> (&[u8], &[u8]) {
    memchr::memchr(b' ', leaf).map_or((leaf, b""), |space| (&leaf[..space], &leaf[space + 1..]))
}

/// The leaf of the scalar that a splat repeats.
pub fn repeated(leaf: &[u8]) -> Option<&[u8]> {
    leaf.starts_with(b"<").then(|| split(leaf).1.split(|&byte| byte == b'\t').next())?
}

fn scalar(type_: &[u8], written: &[u8]) -> Vec<u8> {
    let guessed: &[u8] = match (type_, written) {
        (b"", b"true" | b"false") => b"i1",
        (b"", b"zeroinitializer") => return other(type_, written),
        (b"", _) => b"i",
        _ => type_,
    };
    if let Some(integer) = integers::leaf(guessed, written) {
        return integer.into_bytes();
    }
    if (type_.is_empty() || floats::is_float(type_))
        && let Some(value) = floats::value(type_, written)
    {
        return [b"~", type_, b" ", value.as_bytes()].concat();
    }
    other(type_, if written == b"zeroinitializer" && types::is_pointer(type_) { b"null" } else { written })
}

fn other(type_: &[u8], written: &[u8]) -> Vec<u8> {
    [b"=", &*bounded(type_), b" ", written].concat()
}

/// A type as leaves hold it.
pub fn bounded(type_: &[u8]) -> Cow<'_, [u8]> {
    if type_.len() <= LONGEST_TYPE { type_.into() } else { crc32fast::hash(type_).to_string().into_bytes().into() }
}

/// The leaves of a vector's lanes, or just one if the constant is written as a splat.
fn lanes(type_: &[u8], written: &[u8]) -> Option<Vec<Vec<u8>>> {
    match written {
        _ if type_.len() > LONGEST_TYPE => None,
        b"zeroinitializer" if types::is_vector(type_) => Some(vec![scalar(types::element(type_), written)]),
        [b'<', inner @ .., b'>'] if !inner.starts_with(b"{") => items(inner).map(lane).collect(),
        _ if let Some(inner) = arguments(written, b"splat") => Some(vec![lane(inner)?]),
        // shufflevector (<T> insertelement (<T> poison, i32 31, i64 0), <T> poison, <M> zeroinitializer)
        _ => {
            let [source, _, mask] = three(arguments(written, b"shufflevector")?)?;
            let inserted = &source[memchr::memmem::find(source, b"insertelement")?..];
            let [_, element, index] = three(arguments(inserted, b"insertelement")?)?;
            (mask.ends_with(b" zeroinitializer") && index.ends_with(b" 0")).then_some(vec![lane(element)?])
        }
    }
}

/// The leaf of `i32 31`.
fn lane(written: &[u8]) -> Option<Vec<u8>> {
    let written = written.trim_ascii();
    let space = written.iter().rposition(u8::is_ascii_whitespace)?;
    let (type_, value) = (written[..space].trim_ascii_end(), &written[space + 1..]);
    if value.ends_with(b")") && !value.contains(&b'(') {
        return None;
    }
    if type_.contains(&b' ') {
        return Some(scalar(&type_.iter().copied().filter(|&byte| byte != b' ').collect::<Vec<_>>(), value));
    }
    Some(scalar(type_, value))
}

/// What stands between the parentheses of `name (...)`.
fn arguments<'a>(written: &'a [u8], name: &[u8]) -> Option<&'a [u8]> {
    written.strip_prefix(name)?.trim_ascii().strip_prefix(b"(")?.strip_suffix(b")")
}

fn items(list: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut depth = 0;
    let items = list.split(move |byte| {
        depth += i32::from(b"(<[{".contains(byte)) - i32::from(b")>]}".contains(byte));
        *byte == b',' && depth == 0
    });
    items.map(<[u8]>::trim_ascii)
}

fn three(list: &[u8]) -> Option<[&[u8]; 3]> {
    items(list).collect::<Vec<_>>().try_into().ok()
}
