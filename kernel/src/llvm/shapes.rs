//! Reduces a file's instructions to what `ir:` patterns see.

use foldhash::HashMap;

use super::codec::push_line;
use super::syntax::{Function, Instruction, Operand};
use super::vocabulary::FAST_MATH;
use super::{Pace, integers};
use crate::error::Result;
use crate::symbols::Kind;

/// A checksum stands for a longer type. A phi writes its type once, and each of its constants would repeat it.
const LONGEST_LEAF_TYPE: usize = 1024;

/// The stored sections of the same names, with their numbers unpacked.
#[derive(Default)]
pub struct Shapes {
    pub heads: Vec<u8>,
    pub leaves: Vec<u8>,
    pub head_of: Vec<usize>,
    pub offsets: Vec<usize>,
    pub counts: Vec<usize>,
    pub operands: Vec<usize>,
}

/// An operand, as the index of the instruction that produces it or of its leaf.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Value {
    Produced(usize),
    Leaf(usize),
}

impl Value {
    fn code(self, user: usize) -> usize {
        match self {
            Self::Leaf(leaf) => 2 * leaf + 1,
            Self::Produced(producer) if producer <= user => 4 * (user - producer),
            Self::Produced(producer) => 4 * (producer - user) + 2,
        }
    }

    pub fn from_code(code: usize, user: usize) -> Self {
        match code % 4 {
            0 => Self::Produced(user.wrapping_sub(code / 4)),
            2 => Self::Produced(user + code / 4),
            _ => Self::Leaf(code / 2),
        }
    }
}

/// Numbers distinct strings in the order of their first use.
#[derive(Default)]
pub struct Numbering {
    numbers: HashMap<Vec<u8>, usize>,
    joined: Vec<u8>,
}

impl Numbering {
    /// The number of the string that `pieces` make up. `on_new` is given one that had none yet.
    pub fn number(&mut self, pieces: &[&[u8]], on_new: impl FnOnce(&[u8])) -> usize {
        self.joined.clear();
        pieces.iter().for_each(|piece| self.joined.extend_from_slice(piece));
        self.numbers.get(&self.joined).copied().unwrap_or_else(|| {
            on_new(&self.joined);
            self.numbers.insert(self.joined.clone(), self.numbers.len());
            self.numbers.len() - 1
        })
    }
}

#[derive(Default)]
struct Builder<'f> {
    shapes: Shapes,
    heads: Numbering,
    leaves: Numbering,
    /// By type and spelling.
    constants: HashMap<(&'f [u8], &'f [u8]), Value>,
}

impl Shapes {
    pub fn new(text: &[u8], functions: &[&Function], pace: &Pace) -> Result<Self> {
        let mut builder = Builder::default();
        functions.iter().try_for_each(|function| builder.add(text, function, pace))?;
        Ok(builder.shapes)
    }
}

impl<'f> Builder<'f> {
    fn add(&mut self, text: &'f [u8], function: &'f Function, pace: &Pace) -> Result<()> {
        let known = || function.instructions().filter(|instruction| !instruction.opcode.is_empty());
        let mut producers =
            known().zip(self.shapes.head_of.len()..).filter(|each| !each.0.local.key.is_empty()).peekable();
        let mut values = HashMap::default();
        values.reserve(function.blocks.iter().map(|block| 1 + block.instructions.len()).sum());
        for (position, (kind, local)) in function.locals().enumerate() {
            let producer = producers.next_if(|(instruction, _)| std::ptr::eq(&instruction.local, local));
            values.entry(&*local.key).or_insert_with(|| match kind {
                Kind::Parameter => Some(self.leaf(&[b"%", position.to_string().as_bytes()])),
                _ => producer.map(|(_, index)| Value::Produced(index)),
            });
        }
        for instruction in known() {
            let user = self.shapes.head_of.len();
            pace.spend(instruction.type_.len())?;
            self.add_head(instruction);
            self.shapes.offsets.push(instruction.opcode_start);
            self.shapes.counts.push(instruction.operands.len());
            for operand in &instruction.operands {
                pace.spend(operand.type_.len())?;
                let value =
                    values.get(&*operand.key).copied().flatten().unwrap_or_else(|| self.outsider(text, operand));
                self.shapes.operands.push(value.code(user));
            }
        }
        Ok(())
    }

    fn add_head(&mut self, instruction: &Instruction) {
        let Instruction { opcode, flags, type_, callee, .. } = instruction;
        let callee = callee.as_ref().map(|callee| &*callee.key).filter(|key| key.starts_with(b"@")).unwrap_or_default();
        let head = self.heads.number(&[opcode, b"\t", &flags.join(&b' '), b"\t", type_, b"\t", callee], |_| {
            let type_: Vec<u8> = type_.iter().copied().filter(|&byte| byte != b'\t').collect();
            push_line(&mut self.shapes.heads, &[*opcode, &implied(flags).join(&b' '), &type_, callee].join(&b'\t'));
        });
        self.shapes.head_of.push(head);
    }

    fn leaf(&mut self, pieces: &[&[u8]]) -> Value {
        Value::Leaf(self.leaves.number(pieces, |leaf| push_line(&mut self.shapes.leaves, leaf)))
    }

    /// The leaf of an operand that is neither a parameter nor the result of a known instruction.
    fn outsider(&mut self, text: &'f [u8], operand: &'f Operand) -> Value {
        let (type_, written) = (&*operand.type_, &text[operand.span.0..operand.span.1]);
        let value = match &*operand.key {
            key @ [b'@', ..] => return self.leaf(&[key]),
            key @ [_, ..] => return self.leaf(&[b"?", key]),
            _ if let Some(&value) = self.constants.get(&(type_, written)) => return value,
            _ if matches!(type_, b"metadata" | b"label") => self.leaf(&[b"?", written]),
            _ if let Some(integer) = integers::leaf(type_, written) => self.leaf(&[integer.as_bytes()]),
            _ if type_.len() <= LONGEST_LEAF_TYPE => self.leaf(&[b"=", type_, b" ", written]),
            _ => self.leaf(&[b"=", crc32fast::hash(type_).to_string().as_bytes(), b" ", written]),
        };
        self.constants.insert((type_, written), value);
        value
    }
}

/// `fast` and the seven flags that it stands for imply each other.
fn implied<'a>(flags: &[&'a [u8]]) -> Vec<&'a [u8]> {
    let (mut all, fast_math) = (flags.to_vec(), FAST_MATH.split(' ').map(str::as_bytes));
    if flags.contains(&&b"fast"[..]) || fast_math.clone().all(|flag| flags.contains(&flag)) {
        all.extend(fast_math.chain([&b"fast"[..]]));
        all.sort_unstable();
        all.dedup();
    }
    all
}
