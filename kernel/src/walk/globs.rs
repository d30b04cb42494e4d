//! Globs with the meaning that they have in a `.gitignore` file. ripgrep's crate matches them.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use ignore::gitignore::{Gitignore, GitignoreBuilder};

/// An ordered list of rules: the last that matches decides, and `!` turns a rule round.
pub struct Globs {
    rules: Gitignore,
    is_utf8: bool,
}

impl Globs {
    pub fn new(lines: &[Vec<u8>]) -> Result<Self, ignore::Error> {
        let mut builder = GitignoreBuilder::new(".");
        builder.allow_unclosed_class(false);
        for line in lines {
            // As in git, a malformed glob such as `[z-a]` matches nothing.
            let _ = builder.add_line(None, &in_ripgreps_syntax(&text(line)));
        }
        Ok(Self { rules: builder.build()?, is_utf8: lines.iter().all(|line| str::from_utf8(line).is_ok()) })
    }

    /// True if `path` itself is excluded, false if it is let back in, `None` if no rule speaks of it.
    pub fn verdict(&self, path: &[u8], is_folder: bool) -> Option<bool> {
        let found = match self.is_utf8 {
            true => self.rules.matched(OsStr::from_bytes(path), is_folder),
            false => self.rules.matched(text(path), is_folder),
        };
        (!found.is_none()).then(|| found.is_ignore())
    }
}

/// The crate takes only Unicode globs, so a private-use character stands for each byte that is not UTF-8.
fn text(bytes: &[u8]) -> String {
    let stand_in = |byte: &u8| char::from_u32(0xf700 + u32::from(*byte));
    bytes.utf8_chunks().flat_map(|run| run.valid().chars().chain(run.invalid().iter().filter_map(stand_in))).collect()
}

/// To git, braces are plain and a backslash escapes within a class too: `{a}[b\]]` gives `\{a\}[]b]`.
fn in_ripgreps_syntax(glob: &str) -> String {
    let (mut out, mut characters) = (String::new(), glob.chars().peekable());
    // Where the members of the class under way start in `out`, and whether it has a plain `-`.
    let (mut class, mut has_dash) = (None, false);
    while let Some(character) = characters.next() {
        match (class, character) {
            (None, '\\') => out.extend(['\\'].into_iter().chain(characters.next())),
            (None, '{' | '}') => out.extend(['\\', character]),
            (None, '[') => {
                out.extend(['['].into_iter().chain(characters.next_if(|next| "!^".contains(*next))));
                (class, has_dash) = (Some(out.len()), false);
                out.extend(characters.next_if_eq(&']'));
            }
            (Some(start), '\\') => match characters.next() {
                Some(']') if !out[start..].starts_with(']') => out.insert(start, ']'),
                Some(']') | None => {}
                Some('-') => has_dash = true,
                // A first `!` or `^` would negate the class, so a NUL, which no name holds, goes before it.
                Some(plain @ ('!' | '^')) if out.len() == start => out.extend(['\0', plain]),
                Some(plain) => out.push(plain),
            },
            (Some(_), '[') if characters.peek() == Some(&':') => {
                out.push('[');
                out.extend(std::iter::from_fn(|| characters.next_if(|next| *next != ']')));
                out.extend(out.ends_with(':').then(|| characters.next()).flatten());
            }
            (Some(_), ']') => {
                out.push_str(if has_dash { "-]" } else { "]" });
                class = None;
            }
            _ => out.push(character),
        }
    }
    out
}
