//! Words and case, with offsets in code points.

use std::borrow::Cow;

use pyo3::prelude::*;
use pyo3::types::PyString;

use crate::Span;
use crate::words::{self, Shape};

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(fold, module)?)?;
    module.add_function(wrap_pyfunction!(is_word_character, module)?)?;
    module.add_function(wrap_pyfunction!(word_spans, module)?)
}

/// A lone surrogate, as from an argument that is not UTF-8, reads as one U+FFFD.
fn characters<'a>(text: &'a Bound<'_, PyString>) -> PyResult<Cow<'a, str>> {
    text.to_cow().or_else(|_| {
        let each = |one: PyResult<Bound<'_, PyAny>>| Ok(one?.extract().unwrap_or(char::REPLACEMENT_CHARACTER));
        text.try_iter()?.map(each).collect::<PyResult<String>>().map(Cow::Owned)
    })
}

#[pyfunction]
fn fold(text: &Bound<'_, PyString>) -> PyResult<String> {
    Ok(words::fold(&characters(text)?))
}

#[pyfunction]
fn is_word_character(character: &Bound<'_, PyString>) -> bool {
    character.extract().is_ok_and(|character| words::shape(character) != Shape::Gap)
}

#[pyfunction]
fn word_spans(text: &Bound<'_, PyString>) -> PyResult<Vec<Span>> {
    let text = characters(text)?;
    let (mut counted_to, mut count) = (0, 0);
    let mut in_code_points = |offset: usize| {
        count += text[counted_to..offset].chars().count();
        counted_to = offset;
        count
    };
    Ok(words::word_spans(text.as_bytes()).map(|(start, end)| (in_code_points(start), in_code_points(end))).collect())
}
