//! Which files do `-g`, `-t` and their like let through? The rules are ripgrep's.
//!
//! Globs come first: the last that matches a file decides for it, and an excluded folder hides all below it. A file that
//! no glob speaks of is left out if any glob includes; otherwise the last type that it has decides.

use std::path::Path;

use globset::{GlobBuilder, GlobSet};
use ignore::overrides::{Override, OverrideBuilder};

/// A type is known by file names, or else by the languages that indexing found: its globs, languages, and whether it
/// is wanted or left out.
pub type TypeChoice = (Vec<String>, Vec<String>, bool);

pub struct Filter {
    globs: Override,
    types: Vec<(GlobSet, Vec<String>, bool)>,
    max_depth: Option<usize>,
    max_size: Option<u64>,
}

impl Filter {
    /// Each glob comes with whether it ignores case. The error says what is wrong with one.
    pub fn new(
        globs: &[(String, bool)],
        types: Vec<TypeChoice>,
        max_depth: Option<usize>,
        max_size: Option<u64>,
    ) -> Result<Self, Box<dyn std::error::Error>> {
        let mut builder = OverrideBuilder::new(".");
        for (glob, ignores_case) in globs {
            // In an ignore file, whose syntax this is, it would be a comment.
            let glob = if glob.starts_with('#') { format!("\\{glob}") } else { glob.clone() };
            builder.case_insensitive(*ignores_case)?.add(&glob)?;
        }
        let read_type = |(globs, languages, is_wanted): TypeChoice| {
            let globs = globs.iter().map(|glob| GlobBuilder::new(glob).literal_separator(true).build());
            Ok((GlobSet::new(globs.collect::<Result<Vec<_>, _>>()?)?, languages, is_wanted))
        };
        let types = types.into_iter().map(read_type).collect::<Result<_, globset::Error>>()?;
        Ok(Self { globs: builder.build()?, types, max_depth, max_size })
    }

    /// `depth` says how many of the last names of `path` lie below the folder that was asked for. No glob hides that one.
    pub fn admits(&self, path: &Path, depth: usize, language: &str, size: u64) -> bool {
        if self.max_depth.is_some_and(|most| depth > most) || self.max_size.is_some_and(|most| size > most) {
            return false;
        }
        let mut folders = path.ancestors().take(depth).skip(1);
        if self.globs.num_ignores() > 0 && folders.any(|folder| self.globs.matched(folder, true).is_ignore()) {
            return false;
        }
        let verdict = self.globs.matched(path, false);
        if !verdict.is_none() || self.types.is_empty() {
            return !verdict.is_ignore();
        }
        let name = path.file_name().unwrap_or_default();
        let is_of = |(names, languages, _): &&(GlobSet, Vec<String>, bool)| {
            names.is_match(name) || languages.iter().any(|each| each == language)
        };
        self.types.iter().rfind(is_of).map_or_else(|| !self.types.iter().any(|choice| choice.2), |choice| choice.2)
    }

    /// Whether a glob asks for this very file, which overrules an ignore file.
    pub fn asks_for(&self, path: &Path) -> bool {
        self.globs.matched(path, false).is_whitelist()
    }
}
