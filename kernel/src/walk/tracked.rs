//! The files that git tracks. No ignore rule covers them, so git need be asked only about the rest.

use super::Path;

pub struct Tracked(Vec<Path>);

impl Tracked {
    /// Takes paths that each end in a NUL, and puts `folder` in place of their first `skip` bytes.
    pub fn new(listed: &[u8], skip: usize, folder: &[u8]) -> Self {
        let names = listed.split(|byte| *byte == 0).filter_map(|path| path.get(skip..)).filter(|it| !it.is_empty());
        let mut paths: Vec<Path> = names.map(|name| [folder, name].concat()).collect();
        paths.sort();
        Self(paths)
    }

    pub fn all(&self) -> Sorted<'_> {
        Sorted(&self.0)
    }
}

#[derive(Clone, Copy)]
pub struct Sorted<'a>(&'a [Path]);

impl Sorted<'_> {
    /// Those below `folder`, which is empty or ends in `/`.
    pub fn below(self, folder: &[u8]) -> Self {
        let rest = &self.0[self.0.partition_point(|path| &path[..] < folder)..];
        Self(&rest[..rest.partition_point(|path| path.starts_with(folder))])
    }

    /// Whether the file at `path` is tracked, or anything in the folder at `path`.
    pub fn has(self, path: &[u8], is_folder: bool) -> bool {
        match is_folder {
            true => !self.below(&[path, b"/"].concat()).0.is_empty(),
            false => self.0.binary_search_by(|each| each[..].cmp(path)).is_ok(),
        }
    }
}
