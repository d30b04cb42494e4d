//! A file's symbols: what a reader finds, and the form in which that is stored.
//!
//! Stored data outlives releases: change nothing here without a new `FORMAT`, and keep reading the old one.
//!
//! Empty bytes mean a file without symbols. Otherwise, with all numbers unsigned and little-endian:
//!
//! ```text
//! u8        FORMAT
//! 11 x u32  the size of each section
//! sections  regions, definitions, locals, calls, scopes, namesakes: one `table` each;
//!           scope names: UTF-8, one a line, in the order of the scopes;
//!           imports: lines of `START END TARGET`;
//!           facts: a table of where a name starts, and which line of the next section is about it;
//!           texts of facts: the first line is about the file, and each of the others is stored once;
//!           names: a table
//! ```
//!
//! Symbols without facts have `PLAIN_FORMAT`, and end after the imports. `languages.facts.model` says what facts are.
//!
//! Each row of the other tables has a start and a length. These columns follow, and those marked ^ are XORed:
//!
//! ```text
//! regions      RegionKind
//! definitions  2 * Kind + is_declaration, start - extent start, extent end - end, extent end - signature end,
//!              ^parent + 1
//! locals       Kind, start - extent start, extent end - end, ^where the name becomes visible (0: at its own start),
//!              ^where it stops being so
//! scopes       rows back to the enclosing scope (0: none), start of the name - start
//! calls        no more columns
//! namesakes    no more columns
//! names        no more columns
//! ```
//!
//! The uses of a local are not stored: they are found in the text.

mod reader;
mod table;
#[cfg(test)]
mod tests;
mod word_lists;
mod writer;

pub use reader::{Packed, PackedSymbols, Scope};
pub use word_lists::{Keywords, References, push_term};
pub use writer::{Analysis, encode};

use crate::Span;

const FORMAT: u8 = 2;
const SECTIONS: usize = 11;
const PLAIN_FORMAT: u8 = 1;
const PLAIN_SECTIONS: usize = 8;
/// The first column that is XORed, in the tables that have one. All later ones are too.
const DEFINITION_XOR_FROM: usize = 6;
const LOCAL_XOR_FROM: usize = 5;

/// Rows hold a variant's position, so these enums grow only at the end.
macro_rules! stored_enum {
    ($name:ident: $($variant:ident $text:literal),+) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum $name { $($variant),+ }

        impl $name {
            pub const ALL: &[Self] = &[$(Self::$variant),+];

            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $text),+ }
            }

            pub fn named(name: &str) -> Option<Self> {
                match name { $($text => Some(Self::$variant),)+ _ => None }
            }
        }
    };
}

stored_enum!(RegionKind: Comment "comment", String "string", Run "run", Check "check");
stored_enum!(Kind:
    Function "function", Method "method", Macro "macro", Class "class", Struct "struct", Union "union", Enum "enum",
    Enumerator "enumerator", Interface "interface", Trait "trait", Type "type", Namespace "namespace", Module "module",
    Field "field", Property "property", Variable "variable", Constant "constant", Parameter "parameter", Local "local",
    Label "label", Section "section", Target "target", Other "other", Block "block", Metadata "metadata",
    Attribute "attribute", Record "record", Alias "alias", Comdat "comdat"
);

/// Text that is not code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Region {
    pub span: Span,
    pub kind: RegionKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Definition {
    pub name: Span,
    pub kind: Kind,
    /// The whole construct, body included.
    pub extent: Span,
    pub signature_end: usize,
    /// Where the name of the enclosing definition starts.
    pub parent: Option<usize>,
    /// A prototype, an `extern` or a `declare`: the body is elsewhere.
    pub is_declaration: bool,
}

/// The definition of a name that can be used only within `visible`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Local {
    pub name: Span,
    pub kind: Kind,
    pub extent: Span,
    pub visible: Span,
}

impl Local {
    /// One whose extent is its name, and which is visible from there.
    pub fn bare(name: Span, kind: Kind, visible_end: usize) -> Self {
        Self { name, kind, extent: name, visible: (name.0, visible_end) }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Import {
    pub span: Span,
    /// As written: `linux/sched.h`, `os.path`.
    pub target: String,
}

/// What a reader knows of the meaning of a file's names. No text holds a line's end.
#[derive(Clone, Debug, Default)]
pub struct Facts {
    pub of_file: Vec<u8>,
    /// Where a name starts, and the part of `texts` that is about it.
    pub of_names: Vec<(usize, Span)>,
    pub texts: Vec<u8>,
}

/// What a reader found in one file, in any order.
#[derive(Clone, Debug, Default)]
pub struct FileSymbols {
    pub regions: Vec<Region>,
    pub definitions: Vec<Definition>,
    pub locals: Vec<Local>,
    /// The names that call sites call.
    pub calls: Vec<Span>,
    /// Words that are spelt like a local and are not one, such as `x` in `f(x=1)`.
    pub namesakes: Vec<Span>,
    /// Uses that are names whatever their spelling or region, such as `var` in `a.var`. They are stored only with facts.
    pub names: Vec<Span>,
    pub imports: Vec<Import>,
    pub facts: Option<Facts>,
    /// Why the symbols are poorer than usual.
    pub problem: Option<String>,
}
