//! The indexed terms of a file's shapes. `languages/llvm/terms.py` describes them, and spells those of a pattern.
//!
//! They are worked out from what is stored, so an index can be rebuilt without parsing.

use foldhash::HashSet;

use super::shapes::{Numbering, Shapes, Value};
use super::types::is_pointer;
use super::{Pace, codec, integers};
use crate::error::{Error, Result};

const LAST_POSITION: usize = 8;
const SHARING_OPERANDS: usize = 3;
const PREFIX_LENGTHS: [usize; 8] = [1, 3, 6, 9, 12, 16, 24, 32];
const LONGEST: usize = 80;

/// An operand's position, and the position within that operand's own operands.
type Path = (usize, Option<usize>);

/// What follows the opcode in a term. Opcodes and traits go by their numbers.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Fact {
    Count(usize),
    Operand { position: usize, trait_: usize },
    Shared(Path, Path),
}

/// What a head or a leaf can be asked for, such as `add.nsw` or `const`.
#[derive(Default)]
struct Traits {
    numbering: Numbering,
    spellings: Vec<Vec<u8>>,
}

impl Traits {
    fn number(&mut self, pieces: &[&[u8]]) -> usize {
        self.numbering.number(pieces, |spelling| self.spellings.push(spelling.to_vec()))
    }

    /// The first is the opcode.
    fn of_head(&mut self, head: &[u8]) -> Vec<usize> {
        let mut fields = head.splitn(4, |&byte| byte == b'\t');
        let [opcode, flags, type_, callee] = [(); 4].map(|()| fields.next().unwrap_or_default());
        let mut found = vec![self.number(&[opcode]), self.number(&[opcode, b":", &plain(type_)])];
        found.extend(is_pointer(type_).then(|| self.number(&[opcode, b":ptr"])));
        let flags = flags.split(|&byte| byte == b' ').filter(|flag| !flag.is_empty());
        found.extend(flags.map(|flag| self.number(&[opcode, b".", flag])));
        self.add_name(&mut found, opcode, callee);
        found
    }

    fn of_leaf(&mut self, leaf: &[u8]) -> Vec<usize> {
        let mut found = match leaf {
            [b'%', ..] => vec![self.number(&[b"arg"])],
            [b'#' | b'@' | b'=', ..] => vec![self.number(&[b"const"])],
            _ => vec![],
        };
        if leaf.starts_with(b"@") {
            self.add_name(&mut found, b"", leaf);
        } else if let ([b'#', ..], Some(space)) = (leaf, leaf.iter().position(|&byte| byte == b' ')) {
            let (width, value) = (&leaf[1..space], &leaf[space + 1..]);
            found.push(self.number(&[&plain(value)]));
            found.extend(integers::unsigned(width, value).map(|other| self.number(&[&plain(other.as_bytes())])));
        }
        found
    }

    /// A global's whole name, and some of its beginnings.
    fn add_name(&mut self, found: &mut Vec<usize>, opcode: &[u8], key: &[u8]) {
        let name = plain(key);
        found.extend((!name.is_empty()).then(|| self.number(&[opcode, &name, b"$"])));
        found.extend(PREFIX_LENGTHS.iter().filter_map(|&length| Some(self.number(&[opcode, name.get(..length)?]))));
    }
}

fn plain(text: &[u8]) -> Vec<u8> {
    text.iter()
        .take(LONGEST)
        .map(|byte| if byte.is_ascii_graphic() { byte.to_ascii_lowercase() } else { b'?' })
        .collect()
}

/// The operands of each instruction, checked against the numbers of heads and leaves.
fn operands<'v>(shapes: &Shapes, heads: usize, leaves: usize, values: &'v mut Vec<Value>) -> Option<Vec<&'v [Value]>> {
    let (mut codes, instructions) = (&shapes.operands[..], shapes.head_of.len());
    for (user, &count) in shapes.counts.iter().enumerate() {
        values.extend(codes.split_off(..count)?.iter().map(|&code| Value::from_code(code, user)));
    }
    let exists = |value: &Value| match *value {
        Value::Produced(producer) => producer < instructions,
        Value::Leaf(leaf) => leaf < leaves,
    };
    let is_whole = shapes.counts.len() == instructions && shapes.head_of.iter().all(|&head| head < heads);
    let mut rest = Some(&values[..]).filter(|values| is_whole && values.iter().all(exists))?;
    shapes.counts.iter().map(|&count| rest.split_off(..count)).collect()
}

/// Distinct terms, with a space between.
pub fn terms(shapes: &Shapes, pace: &Pace) -> Result<Vec<u8>> {
    let mut traits = Traits::default();
    let of_head: Vec<_> = codec::lines(&shapes.heads).map(|head| traits.of_head(head)).collect();
    let mut terms = traits.spellings.join(&b' ');
    let of_leaf: Vec<_> = codec::lines(&shapes.leaves).map(|leaf| traits.of_leaf(leaf)).collect();
    let mut values = Vec::with_capacity(shapes.operands.len());
    let operands = operands(shapes, of_head.len(), of_leaf.len(), &mut values)
        .ok_or_else(|| Error::damaged("a file's stored instructions do not fit together"))?;

    let (mut facts, mut edges, mut near) = (HashSet::default(), HashSet::default(), vec![]);
    facts.reserve(3 * traits.spellings.len());
    edges.reserve(traits.spellings.len());
    let mut add = |opcode: usize, fact: Fact| {
        if facts.insert((opcode, fact)) {
            terms.push(b' ');
            terms.extend(&traits.spellings[opcode]);
            spell(&mut terms, fact, &traits);
        }
    };
    for (&head, &values) in shapes.head_of.iter().zip(&operands) {
        pace.spend(values.len())?;
        let opcode = of_head[head][0];
        add(opcode, Fact::Count(values.len()));
        near.clear();
        for (position, &value) in values.iter().enumerate() {
            let (source, inner) = match value {
                Value::Produced(producer) => (&of_head[shapes.head_of[producer]], operands[producer]),
                Value::Leaf(leaf) => (&of_leaf[leaf], &[][..]),
            };
            if position < SHARING_OPERANDS {
                near.push((value, (position, None)));
                near.extend(inner.iter().zip(0..SHARING_OPERANDS).map(|(&value, at)| (value, (position, Some(at)))));
            }
            let position = position.min(LAST_POSITION);
            if edges.insert((opcode, position, std::ptr::from_ref(source))) {
                source.iter().for_each(|&trait_| add(opcode, Fact::Operand { position, trait_ }));
            }
        }
        for (at, &(value, first)) in near.iter().enumerate() {
            let again = near[at + 1..].iter().filter(|other| other.0 == value);
            again.for_each(|&(_, second)| add(opcode, Fact::Shared(first, second)));
        }
    }
    Ok(terms)
}

fn spell(out: &mut Vec<u8>, fact: Fact, traits: &Traits) {
    let digit = |position: usize| b'0' + position as u8;
    let path = |(outer, inner): Path| {
        [digit(outer)].into_iter().chain(inner.into_iter().flat_map(move |at| [b'.', digit(at)]))
    };
    match fact {
        Fact::Count(count) => out.extend(format!("/{count}").bytes()),
        Fact::Operand { position, trait_ } => {
            out.extend([b'(', digit(position), b'='].iter().chain(&traits.spellings[trait_]))
        }
        Fact::Shared(first, second) => {
            out.extend([b'('].into_iter().chain(path(first)).chain(*b"==").chain(path(second)))
        }
    }
}
