//! The walk, its stamps and its globs. Paths are `str` as `os` gives them, except in stamps and globs.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::sync::Arc;

use foldhash::HashSet;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::pybacked::{PyBackedBytes, PyBackedStr};

use super::run;
use crate::walk::{self, Path, Places, globs, stamps, tracked};

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Globs>()?;
    module.add_class::<Found>()?;
    module.add_class::<Tracked>()?;
    module.add_class::<Walk>()?;
    module.add_function(wrap_pyfunction!(pack_stamps, module)?)
}

#[pyclass(frozen, module = "codeloupe._core")]
struct Globs(Arc<globs::Globs>);

#[pymethods]
impl Globs {
    #[new]
    fn new(lines: Vec<Vec<u8>>) -> PyResult<Self> {
        Ok(Self(Arc::new(globs::Globs::new(&lines).map_err(|error| PyValueError::new_err(error.to_string()))?)))
    }

    fn verdict(&self, path: &[u8], is_folder: bool) -> Option<bool> {
        self.0.verdict(path, is_folder)
    }
}

#[pyclass(frozen, module = "codeloupe._core")]
struct Tracked(Arc<tracked::Tracked>);

#[pymethods]
impl Tracked {
    #[new]
    fn new(listed: &[u8], below: OsString, folder: OsString) -> Self {
        Self(Arc::new(tracked::Tracked::new(listed, below.len(), &folder.into_vec())))
    }

    fn has(&self, path: OsString, is_folder: bool) -> bool {
        self.0.all().has(&path.into_vec(), is_folder)
    }
}

#[pyfunction]
fn pack_stamps(files: Vec<(PyBackedBytes, PyBackedStr)>) -> Vec<u8> {
    stamps::pack(files.iter().map(|(path, stamp)| (&**path, &**stamp)))
}

#[pyclass(module = "codeloupe._core")]
struct Walk {
    walk: walk::Walk,
    stamps: Vec<PyBackedBytes>,
    entered: HashSet<Path>,
}

type Start<'py> = (OsString, Vec<OsString>, Vec<(usize, Bound<'py, Globs>)>, Option<Bound<'py, Tracked>>, bool);
type File = (OsString, u32, u64, i128, i128, bool);

#[pyclass(frozen, get_all, module = "codeloupe._core")]
struct Found {
    files: Vec<File>,
    untracked: Vec<File>,
    entered: Vec<OsString>,
    held: Vec<OsString>,
    ignored: Vec<OsString>,
    failures: Vec<(OsString, i32)>,
    unconfirmed: Vec<OsString>,
}

#[pymethods]
impl Walk {
    #[new]
    fn new(
        root: OsString,
        only: Option<Vec<OsString>>,
        stamps: Vec<PyBackedBytes>,
        excludes: Option<&Globs>,
        held_names: Vec<OsString>,
        given_sizes: Vec<u64>,
        gives_links: bool,
    ) -> Self {
        let walk = walk::Walk {
            root: root.into_vec(),
            only: only.map(paths).map(Places::new),
            skipped: HashSet::default(),
            excludes: excludes.map(|globs| globs.0.clone()),
            held_names: paths(held_names),
            given_sizes,
            gives_links,
        };
        Self { walk, stamps, entered: HashSet::default() }
    }

    fn skip(&mut self, skipped: Vec<OsString>) {
        self.walk.skipped.extend(paths(skipped));
    }

    fn run(&mut self, py: Python<'_>, starts: Vec<Start<'_>>) -> PyResult<Vec<Found>> {
        let start = |(folder, markers, ignores, tracked, gives_all): Start<'_>| walk::Start {
            folder: folder.into_vec(),
            markers: paths(markers),
            ignores: ignores.iter().map(|(skip, globs)| (*skip, globs.get().0.clone())).collect(),
            tracked: tracked.map(|tracked| tracked.get().0.clone()),
            gives_all,
        };
        let starts: Vec<_> = starts.into_iter().map(start).collect();
        let all = run(py, None, |stop| self.walk.run(&starts, &self.known()?, stop))?;
        self.entered.extend(all.iter().flat_map(|found| found.entered.iter().cloned()));
        let file =
            |it: walk::File| (OsString::from_vec(it.path), it.mode, it.size, it.mtime_ns, it.ctime_ns, it.is_unchanged);
        let failure =
            |(path, error): (_, std::io::Error)| (OsString::from_vec(path), error.raw_os_error().unwrap_or(0));
        let found = |found: walk::Found| Found {
            files: found.files.into_iter().map(file).collect(),
            untracked: found.untracked.into_iter().map(file).collect(),
            entered: names(found.entered),
            held: names(found.held),
            ignored: names(found.ignored),
            failures: found.failures.into_iter().map(failure).collect(),
            unconfirmed: names(found.unconfirmed),
        };
        Ok(all.into_iter().map(found).collect())
    }

    fn unvisited(&self) -> PyResult<Vec<OsString>> {
        let mut known = self.known()?;
        known.retain(|folder, _| !self.entered.contains(*folder));
        Ok(names(self.walk.paths_among(&known)?))
    }
}

impl Walk {
    fn known(&self) -> crate::error::Result<stamps::Folders<'_>> {
        stamps::folders(self.stamps.iter().map(|shard| &**shard))
    }
}

fn paths(names: Vec<OsString>) -> Vec<Path> {
    names.into_iter().map(OsString::into_vec).collect()
}

fn names(paths: Vec<Path>) -> Vec<OsString> {
    paths.into_iter().map(OsString::from_vec).collect()
}
