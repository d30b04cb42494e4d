//! Symbols cross the boundary as the named tuples of `languages.model`.

use std::sync::Arc;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::pybacked::{PyBackedBytes, PyBackedStr};
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyBytes, PyIterator, PyString, PyTuple};
use pyo3::{IntoPyObjectExt, intern};

use super::llvm::{ScriptRow, script_of};
use super::run;
use crate::error::Result;
use crate::record::Bytes;
use crate::symbols::{self, Analysis, Definition, Facts, FileSymbols, Import, Kind, Local, PackedSymbols};
use crate::symbols::{References, Region, RegionKind, Scope};
use crate::{Span, cfamily};

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("KINDS", PyTuple::new(module.py(), Kind::ALL.iter().map(|kind| kind.name()))?)?;
    module.add_class::<Keywords>()?;
    module.add_class::<Packed>()?;
    module.add_class::<SymbolTables>()?;
    module.add("DEEPEST_C_NESTING", cfamily::DEEPEST)?;
    module.add_function(wrap_pyfunction!(analyse_c, module)?)?;
    module.add_function(wrap_pyfunction!(encode_symbols, module)?)?;
    module.add_function(wrap_pyfunction!(restore_symbols, module)?)
}

/// Converts to the named tuple of the same name, by `tuple.__new__`, which runs no Python code.
macro_rules! named_tuple {
    ($name:ident, |$it:ident| $fields:expr) => {
        impl<'py> IntoPyObject<'py> for $name {
            type Target = PyAny;
            type Output = Bound<'py, PyAny>;
            type Error = PyErr;

            fn into_pyobject(self, py: Python<'py>) -> PyResult<Self::Output> {
                static CLASS: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
                let (class, $it) = (CLASS.import(py, "codeloupe.languages.model", stringify!($name))?, self);
                py.get_type::<PyTuple>().call_method1(intern!(py, "__new__"), (class, $fields))
            }
        }
    };
}

named_tuple!(Region, |it| (it.span.0, it.span.1, it.kind.name()));
named_tuple!(Scope, |it| (it.name, it.span.0, it.span.1));
named_tuple!(Import, |it| (it.span.0, it.span.1, it.target));
named_tuple!(Local, |it| (it.name.0, it.name.1, it.kind.name(), it.extent.0, it.extent.1, it.visible.0, it.visible.1));
named_tuple!(Definition, |it| {
    let parent = it.parent.map_or(-1, usize::cast_signed);
    (it.name.0, it.name.1, it.kind.name(), it.extent.0, it.extent.1, it.signature_end, parent, it.is_declaration)
});
named_tuple!(Analysis, |it| {
    let kinds: Vec<_> = it.kinds.into_iter().map(Kind::name).collect();
    (it.packed, it.references, it.definitions, it.calls, it.principal, it.shapes, kinds, it.problem)
});

#[pyclass(frozen, module = "codeloupe._core")]
pub struct Keywords(pub symbols::Keywords);

#[pymethods]
impl Keywords {
    #[new]
    fn new(words: &Bound<'_, PyAny>) -> PyResult<Self> {
        Ok(Self(words.try_iter()?.map(|word| word?.extract()).collect::<PyResult<_>>()?))
    }
}

fn references(keywords: Option<&Keywords>) -> References<'_> {
    keywords.map_or(References::AllWords, |keywords| References::NamesBut(&keywords.0))
}

/// Converts each item of the list `found.field`.
fn rows<'py, Row: FromPyObjectOwned<'py>, T>(
    found: &Bound<'py, PyAny>,
    field: &Bound<'py, PyString>,
    convert: impl Fn(Row) -> Option<T>,
) -> PyResult<Vec<T>> {
    let each = |row: Bound<'py, PyAny>| {
        let converted = convert(row.extract().map_err(Into::into)?);
        converted.ok_or_else(|| PyValueError::new_err(format!("{row} has an unknown kind")))
    };
    found.getattr(field)?.try_iter()?.map(|row| each(row?)).collect()
}

fn joined_facts((of_file, of_names): (PyBackedStr, Vec<(usize, PyBackedStr)>)) -> Facts {
    let mut facts = Facts { of_file: of_file.as_bytes().to_vec(), ..Facts::default() };
    for (start, text) in of_names {
        facts.of_names.push((start, (facts.texts.len(), facts.texts.len() + text.len())));
        facts.texts.extend_from_slice(text.as_bytes());
    }
    facts
}

#[pyfunction]
#[pyo3(signature = (text, found, keywords, script=None))]
fn encode_symbols(
    text: &[u8],
    found: &Bound<'_, PyAny>,
    keywords: Option<&Keywords>,
    script: ScriptRow,
) -> PyResult<Analysis> {
    type DefinitionRow = (usize, usize, PyBackedStr, usize, usize, usize, isize, bool);
    type LocalRow = (usize, usize, PyBackedStr, usize, usize, usize, usize);
    let py = found.py();
    let mut found = FileSymbols {
        regions: rows(found, intern!(py, "regions"), |(start, end, kind): (_, _, PyBackedStr)| {
            Some(Region { span: (start, end), kind: RegionKind::named(&kind)? })
        })?,
        definitions: rows(found, intern!(py, "definitions"), |row: DefinitionRow| {
            let (name, kind, extent, parent) = ((row.0, row.1), Kind::named(&row.2)?, (row.3, row.4), row.6.try_into());
            Some(Definition { name, kind, extent, signature_end: row.5, parent: parent.ok(), is_declaration: row.7 })
        })?,
        locals: rows(found, intern!(py, "local_definitions"), |row: LocalRow| {
            let (name, extent, visible) = ((row.0, row.1), (row.3, row.4), (row.5, row.6));
            Some(Local { name, kind: Kind::named(&row.2)?, extent, visible })
        })?,
        calls: rows(found, intern!(py, "calls"), Some)?,
        namesakes: rows(found, intern!(py, "namesakes"), Some)?,
        names: rows(found, intern!(py, "names"), Some)?,
        imports: rows(found, intern!(py, "imports"), |(start, end, target)| {
            Some(Import { span: (start, end), target })
        })?,
        facts: found.getattr(intern!(py, "facts"))?.extract::<Option<_>>()?.map(joined_facts),
        problem: found.getattr(intern!(py, "problem"))?.extract()?,
    };
    run(py, None, |_| {
        script_of(text, script).mark(text, &mut found.regions);
        Ok(symbols::encode(text, found, references(keywords)))
    })
}

#[pyfunction]
#[pyo3(signature = (text, is_cpp, keywords, timeout_s, script=None))]
fn analyse_c(
    py: Python<'_>,
    text: &[u8],
    is_cpp: bool,
    keywords: &Keywords,
    timeout_s: f64,
    script: ScriptRow,
) -> PyResult<Analysis> {
    run(py, Some(timeout_s), |stop| {
        let mut found = cfamily::read(text, is_cpp, &keywords.0, stop)?;
        script_of(text, script).mark(text, &mut found.regions);
        Ok(symbols::encode(text, found, references(Some(keywords))))
    })
}

#[pyfunction]
fn restore_symbols(py: Python<'_>, text: &[u8], packed: &[u8], keywords: Option<&Keywords>) -> PyResult<Analysis> {
    run(py, None, |_| {
        let found = PackedSymbols::new(Arc::new(Bytes::new(packed.to_vec())))?.word_sources(text)?;
        Ok(Analysis { packed: packed.to_vec(), ..symbols::encode(text, found, references(keywords)) })
    })
}

#[pyclass(frozen, module = "codeloupe._core")]
pub struct Packed(pub Arc<dyn symbols::Packed>);

#[pymethods]
impl Packed {
    #[new]
    fn new(packed: PyBackedBytes) -> Self {
        Self(Arc::new(Bytes::new(packed.to_vec())))
    }

    fn __len__(&self) -> usize {
        self.0.len()
    }

    fn read<'py>(&self, py: Python<'py>, start: usize, end: usize) -> PyResult<Bound<'py, PyBytes>> {
        Ok(PyBytes::new(py, &self.0.read(start..end)?))
    }
}

#[pyclass(frozen, subclass, module = "codeloupe._core")]
struct SymbolTables {
    symbols: Arc<PackedSymbols>,
    keywords: Option<Py<Keywords>>,
}

/// Nothing is at a negative offset.
fn place(offset: isize) -> usize {
    offset.try_into().unwrap_or(usize::MAX)
}

fn span(start: isize, end: Option<isize>) -> Span {
    (place(start.max(0)), end.map_or(usize::MAX, |end| place(end.max(0))))
}

/// Makes a Python object only of those that are asked for.
#[pyclass(module = "codeloupe._core")]
struct Definitions(Box<dyn Iterator<Item = Result<Definition>> + Send + Sync>);

#[pymethods]
impl Definitions {
    fn __iter__(this: Py<Self>) -> Py<Self> {
        this
    }

    fn __next__(&mut self) -> PyResult<Option<Definition>> {
        Ok(self.0.next().transpose()?)
    }
}

#[pymethods]
impl SymbolTables {
    #[new]
    fn new(packed: &Packed, keywords: Option<Py<Keywords>>) -> PyResult<Self> {
        Ok(Self { symbols: PackedSymbols::new(packed.0.clone())?.into(), keywords })
    }

    fn regions<'py>(&self, py: Python<'py>, start: isize, end: isize) -> PyResult<Bound<'py, PyIterator>> {
        self.symbols.regions(span(start, Some(end)))?.into_bound_py_any(py)?.try_iter()
    }

    fn region_at(&self, offset: isize) -> PyResult<Option<&'static str>> {
        Ok(self.symbols.region_at(place(offset))?.map(RegionKind::name))
    }

    fn is_reference(&self, word: &[u8], offset: isize) -> PyResult<bool> {
        Ok(self.symbols.is_reference(word, place(offset), self.keywords.as_ref().map(|all| &all.get().0))?)
    }

    fn is_call(&self, offset: isize) -> PyResult<bool> {
        Ok(self.symbols.is_call(place(offset))?)
    }

    fn marked_name_at(&self, offset: isize) -> PyResult<Option<Span>> {
        Ok(self.symbols.marked_name_at(place(offset))?)
    }

    fn may_be_local(&self, offset: isize) -> PyResult<bool> {
        Ok(self.symbols.may_be_local(place(offset))?)
    }

    fn definition_at(&self, offset: isize) -> PyResult<Option<Definition>> {
        Ok(self.symbols.definition_at(place(offset))?)
    }

    fn shared_definition_at(&self, offset: isize) -> PyResult<Option<Definition>> {
        Ok(self.symbols.shared_definition_at(place(offset))?)
    }

    #[pyo3(signature = (start=0, end=None))]
    fn definitions(&self, start: isize, end: Option<isize>) -> PyResult<Definitions> {
        Ok(Definitions(Box::new(self.symbols.definitions(span(start, end))?.into_iter().map(Ok))))
    }

    #[pyo3(signature = (start=0, end=None))]
    fn shared_definitions(&self, start: isize, end: Option<isize>) -> PyResult<Definitions> {
        let symbols = self.symbols.clone();
        Ok(Definitions(Box::new(symbols.definition_rows(span(start, end))?.map(move |row| symbols.definition(row)))))
    }

    fn locals_named(&self, text: &[u8], name: &[u8]) -> PyResult<Vec<Local>> {
        Ok(self.symbols.locals_named(text, name)?)
    }

    fn scope_at(&self, offset: isize) -> PyResult<Option<Scope>> {
        Ok(self.symbols.scope_at(place(offset))?)
    }

    fn definitions_named(&self, text: &[u8], start: usize, name: &[u8]) -> PyResult<Vec<Definition>> {
        Ok(self.symbols.definitions_named(text, start, name)?)
    }

    fn calls(&self, start: isize, end: isize) -> PyResult<Vec<Span>> {
        Ok(self.symbols.calls(span(start, Some(end)))?)
    }

    fn has_facts(&self) -> bool {
        self.symbols.has_facts()
    }

    fn file_facts(&self) -> PyResult<&[u8]> {
        Ok(self.symbols.file_facts()?)
    }

    fn name_facts(&self, start: isize, end: isize) -> PyResult<Vec<(usize, &[u8])>> {
        Ok(self.symbols.name_facts(span(start, Some(end)))?)
    }

    fn imports(&self) -> PyResult<Vec<Import>> {
        Ok(self.symbols.imports()?)
    }
}
