//! What the reader makes of a file.

use std::borrow::Cow;
use std::sync::Arc;

use foldhash::HashMap;

use crate::Span;
use crate::symbols::{Definition, Kind};

/// A name as `key_of` spells it, or nothing.
pub type Key<'a> = Cow<'a, [u8]>;
/// Spelt without white space, and empty where unknown.
pub type Type = Arc<[u8]>;

pub struct Operand<'a> {
    pub span: Span,
    /// Empty unless the operand is a local or a global.
    pub key: Key<'a>,
    pub type_: Type,
}

/// Something that a function defines. Its `name` is empty if it has none, or is only numbered.
#[derive(Default)]
pub struct Local<'a> {
    pub name: Span,
    pub extent: Span,
    pub key: Key<'a>,
}

/// An attribute, an attribute group such as `#0`, a kind of metadata such as `!range`, or an aggregate's indices.
pub type Note<'a> = Cow<'a, [u8]>;

#[derive(Default)]
pub struct Instruction<'a> {
    pub local: Local<'a>,
    pub opcode_start: usize,
    /// Empty if it is unknown.
    pub opcode: &'a [u8],
    pub flags: Vec<&'a [u8]>,
    /// A call's attributes are those of the function and its result, not those of its arguments.
    pub notes: Vec<Note<'a>>,
    /// False if it could not be read to its end.
    pub is_whole: bool,
    pub type_: Type,
    pub callee: Option<Operand<'a>>,
    /// The values, in written order: a phi's incoming values, a call's arguments, a switch's condition.
    pub operands: Vec<Operand<'a>>,
    pub bundled: Vec<Operand<'a>>,
    /// A phi's blocks, one for each operand.
    pub incoming: Vec<Operand<'a>>,
    /// Each with when control goes there: `true`, `false`, `default`, a case's value, `unwind`, `catch`, `indirect` or
    /// nothing.
    pub targets: Vec<(Operand<'a>, &'a [u8])>,
}

pub struct Block<'a> {
    pub local: Local<'a>,
    pub instructions: Vec<Instruction<'a>>,
}

#[derive(Default)]
pub struct Function<'a> {
    pub name: Span,
    pub key: Key<'a>,
    pub extent: Span,
    pub signature_end: usize,
    pub is_declaration: bool,
    pub parameters: Vec<Local<'a>>,
    pub attributes: Vec<Note<'a>>,
    /// Each with the index of its parameter.
    pub parameter_attributes: Vec<(usize, Note<'a>)>,
    pub blocks: Vec<Block<'a>>,
    /// Offsets of the locals that debug information names. They are no operands.
    pub mentions: Vec<usize>,
}

impl<'a> Function<'a> {
    pub fn instructions(&self) -> impl Iterator<Item = &Instruction<'a>> {
        self.blocks.iter().flat_map(|block| &block.instructions)
    }

    /// In written order. Where invalid IR defines a name twice, the first counts.
    pub fn locals(&self) -> impl Iterator<Item = (Kind, &Local<'a>)> {
        let inner = self.blocks.iter().flat_map(|block| {
            let values = block.instructions.iter().filter(|each| !each.local.key.is_empty());
            [(Kind::Block, &block.local)].into_iter().chain(values.map(|each| (Kind::Local, &each.local)))
        });
        self.parameters.iter().map(|each| (Kind::Parameter, each)).chain(inner)
    }
}

#[derive(Default)]
pub struct Module<'a> {
    pub span: Span,
    pub functions: Vec<Function<'a>>,
    /// Of everything at the top level but functions.
    pub definitions: Vec<Definition>,
    /// What each named type stands for.
    pub types: HashMap<Vec<u8>, Vec<u8>>,
    pub attribute_groups: HashMap<&'a [u8], Vec<Note<'a>>>,
    /// For each `blockaddress`, its function and the offset of its block.
    pub block_addresses: Vec<(Key<'a>, usize)>,
}
