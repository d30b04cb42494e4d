//! What every way of searching a text offers.

use std::ops::ControlFlow;

use crate::Span;
use crate::error::Result;
use crate::need::Need;
use crate::stop::Stop;

/// `text` is whole lines. Its last line may lack the LF, and no line follows a final LF.
pub trait Finder: Send + Sync {
    /// What every matching line contains or, if `is_multiline`, every matching text.
    fn need(&self) -> &Need;

    /// Whether a match may cross lines, so that a file must be searched in one piece.
    fn is_multiline(&self) -> bool;

    /// Gives, in order, the offset of the LF (or `text.len()`) of each line that a match touches.
    fn line_ends(&self, text: &[u8], stop: &Stop, each: &mut dyn FnMut(usize) -> ControlFlow<()>) -> Result<()>;

    /// Gives the matches, in order unless `is_multiline`. One that crosses lines may come whole or line by line.
    fn spans(&self, text: &[u8], stop: &Stop, each: &mut dyn FnMut(Span) -> ControlFlow<()>) -> Result<()>;
}
