//! Records cross the boundary both ways: the kernel's own as `Hit`, and any other engine's by calling back.

use std::sync::Arc;

use pyo3::intern;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::PyBytes;

use crate::error::Result;
use crate::record::{Bytes, Record, Records};

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Hit>()?;
    module.add_class::<Hits>()
}

#[pyclass(frozen, subclass, module = "codeloupe._core")]
pub struct Hit(pub Arc<dyn Record>);

#[pymethods]
impl Hit {
    #[getter]
    fn head<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyBytes>> {
        Ok(PyBytes::new(py, &self.0.head()?))
    }

    fn parts<'py>(&self, py: Python<'py>, numbers: Vec<usize>) -> PyResult<Vec<Bound<'py, PyBytes>>> {
        numbers.into_iter().map(|number| Ok(PyBytes::new(py, &self.0.part(number)?))).collect()
    }
}

/// A cursor over the records that a search of the embedded engine found. Its subclass is the iterator.
#[pyclass(subclass, module = "codeloupe._core")]
pub struct Hits {
    pub records: Arc<dyn Records>,
    /// The position in `records` of the next hit. Whoever takes hits from `records` moves it on.
    #[pyo3(get, set)]
    pub at: usize,
}

/// The record behind anything that fits `engine.protocol.Hit`.
pub fn record_of(hit: &Bound<'_, PyAny>) -> Arc<dyn Record> {
    match hit.cast::<Hit>() {
        Ok(own) => own.get().0.clone(),
        Err(_) => Arc::new(ForeignRecord(hit.clone().unbind())),
    }
}

struct ForeignRecord(Py<PyAny>);

impl Record for ForeignRecord {
    fn head(&self) -> Result<Bytes> {
        Ok(Python::attach(|py| copied(self.0.bind(py).getattr(intern!(py, "head"))?))?)
    }

    fn part(&self, number: usize) -> Result<Bytes> {
        Ok(Python::attach(|py| copied(self.0.bind(py).call_method1(intern!(py, "parts"), ([number],))?.get_item(0)?))?)
    }

    fn expect(&self, numbers: &mut dyn Iterator<Item = usize>) -> Result<()> {
        let numbers: Vec<_> = numbers.collect();
        Ok(Python::attach(|py| self.0.call_method1(py, intern!(py, "parts"), (numbers,)).map(drop))?)
    }
}

fn copied(bytes: Bound<'_, PyAny>) -> PyResult<Bytes> {
    Ok(Bytes::new(bytes.extract::<PyBackedBytes>()?.to_vec()))
}
