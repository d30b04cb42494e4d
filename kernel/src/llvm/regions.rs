//! Splits a file into code, comments and strings, and finds a test's RUN lines and FileCheck directives.
//!
//! The rules for tests are those of lit and FileCheck. lit takes `RUN:` anywhere in a line and joins lines that end in
//! a backslash; a FileCheck command with no prefix option uses `CHECK`; `COM:` turns off the directive after it.
//!
//! Beside IR's own `;` and `/* */`, `#` and `//` open comments: MIR and the other parts of `split-file` inputs use them.

use std::collections::BTreeMap;
use std::iter::from_fn;

use foldhash::HashSet;
use memchr::{memchr, memmem};

use super::vocabulary::{is_number, is_space, skip};
use crate::Span;
use crate::symbols::{Region, RegionKind};
use crate::words::is_ascii_word;

pub fn is_blank(byte: u8) -> bool {
    byte == b' ' || byte == b'\t'
}

fn is_prefix_byte(byte: u8) -> bool {
    is_ascii_word(byte) || byte == b'-'
}

fn line_end(text: &[u8], at: usize) -> usize {
    memchr(b'\n', &text[at..]).map_or(text.len(), |length| at + length)
}

/// The lines of a span that are not blank, without their indentation.
fn lines(text: &[u8], (mut at, end): Span) -> impl Iterator<Item = Span> {
    from_fn(move || {
        let start = skip(&text[..end], at, is_space);
        at = line_end(&text[..end], start);
        (start < end).then_some((start, at))
    })
}

/// The runs of bytes that `fit` in a span.
fn runs(text: &[u8], (mut at, end): Span, fit: impl Fn(u8) -> bool) -> impl Iterator<Item = Span> {
    from_fn(move || {
        let start = skip(&text[..end], at, |byte| !fit(byte));
        at = skip(&text[..end], start, &fit);
        (start < end).then_some((start, at))
    })
}

/// For the end of each line that lit reads as a command or a substitution, where that command starts.
fn command_lines(text: &[u8]) -> BTreeMap<usize, usize> {
    let mut starts = BTreeMap::new();
    for keyword in ["DEFINE:", "RUN:"] {
        let mut end = 0;
        for at in memmem::find_iter(text, keyword) {
            if at >= end {
                end = line_end(text, at);
                starts.insert(end, at + keyword.len());
            }
        }
    }
    starts
}

/// A prefix, and a place that enables it. For a `CHECK` that is only implied, that is the word `FileCheck`, or nothing.
pub type Enabling<'a> = (&'a [u8], Option<Span>);

fn enabled_prefixes<'a>(text: &'a [u8], commands: &BTreeMap<usize, usize>) -> Vec<Enabling<'a>> {
    let mut enabled: Vec<Enabling> = if commands.is_empty() { vec![(b"CHECK", None)] } else { vec![] };
    let written = |(start, end): Span| (&text[start..end], Some((start, end)));
    let mut substituted = HashSet::default();
    let mut lines = commands.iter().peekable();
    while let Some(&(_, &offset)) = lines.peek() {
        // What lies between the lines of a command is blanked, so offsets hold.
        let mut command = vec![];
        for (&end, &start) in lines.by_ref() {
            command.resize(start - offset, b' ');
            command.extend(&text[start..end]);
            if !text[start..end].trim_ascii_end().ends_with(b"\\") {
                break;
            }
        }
        command.push(b'|');
        let (mut tool, mut list_end) = (None, 0);
        for at in 0..command.len() {
            match command[at..] {
                _ if at < list_end => {}
                [b'F' | b'f', b'i', b'l', b'e', b'C' | b'c', b'h', b'e', b'c', b'k', next, ..]
                    if !is_prefix_byte(next) && !b"/.".contains(&next) =>
                {
                    tool = Some((offset + at, offset + at + "FileCheck".len()));
                }
                [b'|', ..] | [b'&', b'&', ..] | [b';', b' ' | b'\t'..=b'\r', ..] if tool.is_some() => {
                    enabled.push((b"CHECK", tool.take()));
                }
                [b'-', b'c', ..] if let Some((start, end)) = prefix_list(&command, at) => {
                    for (name, span) in runs(text, (offset + start, offset + end), |byte| byte != b',').map(written) {
                        if name.iter().all(|&byte| is_prefix_byte(byte)) {
                            enabled.push((name, span));
                        } else {
                            substituted.insert(name);
                        }
                    }
                    (tool, list_end) = (None, end);
                }
                _ => {}
            }
        }
    }
    // DEFINE: %{name} = PREFIX,PREFIX
    let mut end = 0;
    for at in memmem::find_iter(text, "DEFINE:").take_while(|_| !substituted.is_empty()) {
        let start = skip(text, at + "DEFINE:".len(), is_blank);
        let close = skip(text, start + "%{".len(), is_prefix_byte);
        let equals = skip(text, close + 1, is_blank);
        if at >= end && text.get(equals) == Some(&b'=') && substituted.contains(&text[start..=close]) {
            end = line_end(text, equals);
            enabled.extend(runs(text, (equals, end), is_prefix_byte).map(written));
        }
    }
    enabled
}

/// The value of a `-check-prefix` or `-check-prefixes` option that starts at `at`.
fn prefix_list(command: &[u8], at: usize) -> Option<Span> {
    let rest = command[at..].strip_prefix(b"-check-prefix")?;
    let option_end = command.len() - rest.strip_prefix(b"es").unwrap_or(rest).len();
    let value = skip(command, option_end, |byte| is_space(byte) || b"=\\".contains(&byte));
    let start = value + usize::from(b"\"'".contains(command.get(value)?));
    let end = skip(command, start, |byte| is_prefix_byte(byte) || b",%{}".contains(&byte));
    (option_end < value && start < end).then_some((start, end))
}

/// Whether `rest` starts as a directive goes on after its prefix: `:`, `-NEXT:`, `-COUNT-2{LITERAL}:` and the like.
fn is_suffix(mut rest: &[u8]) -> bool {
    if let [b'-', kind @ ..] = rest {
        let length = skip(kind, 0, is_prefix_byte);
        rest = match kind.split_at(length) {
            (b"NEXT" | b"SAME" | b"NOT" | b"DAG" | b"LABEL" | b"EMPTY", after) => after,
            (word, after) if word.strip_prefix(b"COUNT-").is_some_and(is_number) => after,
            _ => return false,
        };
    }
    rest.starts_with(b":") || rest.starts_with(b"{LITERAL}:")
}

/// The prefix of the directive that a run of prefix bytes opens, if it opens one.
fn directive(text: &[u8], (start, end): Span) -> Option<Span> {
    if start == end || !is_suffix(&text[end..]) {
        return None;
    }
    // A suffix has at most two dashes.
    let mut dashes = (start + 1..end).rev().filter(|&at| text[at] == b'-').take(2);
    Some((start, dashes.find(|&at| is_suffix(&text[at..])).unwrap_or(end)))
}

fn directives(text: &[u8], line: Span) -> impl Iterator<Item = Span> {
    runs(text, line, is_prefix_byte).filter_map(|run| directive(text, run))
}

/// The prefix of the first enabled directive in a comment of one line.
fn enabled_directive(text: &[u8], line: Span, enabled: &HashSet<&[u8]>) -> Option<Span> {
    let last_colon = line.0 + memchr::memrchr(b':', &text[line.0..line.1])?;
    let mut named = directives(text, (line.0, last_colon)).map(|span| (span, &text[span.0..span.1]));
    let (span, name) = named.find(|(_, name)| enabled.contains(name) || *name == b"COM")?;
    enabled.contains(name).then_some(span)
}

/// The prefix and the end of the check lines that start at `start` and share that prefix.
///
/// Two thirds of the lines in LLVM's tests are such comments, so they are taken a run at a time.
fn check_lines(text: &[u8], start: usize) -> Option<(&[u8], usize)> {
    let after_marks = |at| skip(text, skip(text, at, |byte| byte == b';' || byte == b'#'), is_blank);
    let first = after_marks(start);
    let prefix = &text[first..directive(text, (first, skip(text, first, is_prefix_byte)))?.1];
    let mut end = line_end(text, first);
    loop {
        let mark = skip(text, end + 1, is_blank);
        let next = after_marks(mark);
        if next == mark || !text[next..].strip_prefix(prefix).is_some_and(is_suffix) {
            return Some((prefix, end));
        }
        end = line_end(text, next);
    }
}

/// A string may span lines, as inline assembly does. It is believed only if it then ends like an operand, so that a
/// stray quote costs its own line and no more.
fn string_end(text: &[u8], start: usize) -> usize {
    let stop = skip(text, start + 1, |byte| byte != b'"' && byte != b'\n');
    match memchr(b'"', &text[stop..]).map(|length| stop + length + 1) {
        Some(end) if end == stop + 1 || matches!(text.get(skip(text, end, is_blank)), Some(b',' | b'\n')) => end,
        _ => stop,
    }
}

pub struct Partition<'a> {
    /// Neighbouring comment lines of one kind make one region.
    pub regions: Vec<Region>,
    /// The text with comments and the insides of strings blanked. Offsets hold, and every quote left has its mate.
    pub code: Vec<u8>,
    pub enabling: Vec<Enabling<'a>>,
}

impl<'a> Partition<'a> {
    pub fn new(text: &'a [u8]) -> Self {
        let commands = command_lines(text);
        let enabling = enabled_prefixes(text, &commands);
        let enabled: HashSet<&[u8]> = enabling.iter().map(|each| each.0).collect();
        let mut this = Self { regions: vec![], code: text.to_vec(), enabling };
        // The next `/` is kept, since memchr looks for only three bytes at once.
        let slash_from = |at| memchr(b'/', &text[at..]).map_or(text.len(), |length| at + length);
        let (mut at, mut slash) = (0, slash_from(0));
        loop {
            if slash < at {
                slash = slash_from(at);
            }
            let start = memchr::memchr3(b';', b'#', b'"', &text[at..slash]).map_or(slash, |length| at + length);
            at = start + 1;
            match &text[start..] {
                [] => return this,
                [b'"', ..] => at = this.add_string(text, (start, string_end(text, start))),
                [b'#', b'0'..=b'9', ..] | [b'#', b'd', b'b', b'g', b'_', ..] => {}
                [b'/', b'*', rest @ ..] => {
                    let mark = rest.windows(2).position(|pair| pair == b"*/" || pair == b"/*");
                    if let Some(length) = mark.filter(|&length| rest[length] == b'*') {
                        at = start + length + "/**/".len();
                        this.add_comment(text, (start, at), RegionKind::Comment);
                    }
                }
                [b';' | b'#', ..] | [b'/', b'/', ..] => {
                    let checks = check_lines(text, start);
                    at = checks.map_or_else(|| line_end(text, start), |(_, end)| end);
                    if checks.is_some_and(|(prefix, _)| enabled.contains(prefix)) {
                        this.add_comment(text, (start, at), RegionKind::Check);
                        continue;
                    }
                    for line in lines(text, (start, at)) {
                        let kind = match commands.get(&line.1) {
                            Some(&command) if command > line.0 => RegionKind::Run,
                            _ if enabled_directive(text, line, &enabled).is_some() => RegionKind::Check,
                            _ => RegionKind::Comment,
                        };
                        this.add_comment(text, line, kind);
                    }
                }
                _ => {}
            }
        }
    }

    fn add_comment(&mut self, text: &[u8], (start, end): Span, kind: RegionKind) {
        self.code[start..end].fill(b' ');
        match self.regions.last_mut() {
            Some(last) if last.kind == kind && start == last.span.1 + 1 && text[start - 1] == b'\n' => {
                last.span.1 = end
            }
            _ => self.regions.push(Region { span: (start, end), kind }),
        }
    }

    /// A quoted name or label is no string. Returns the end.
    fn add_string(&mut self, text: &[u8], (start, end): Span) -> usize {
        let is_closed = end - start > 1 && text[end - 1] == b'"';
        let is_name = matches!(text[..start].last(), Some(b'%' | b'@' | b'$')) || text.get(end) == Some(&b':');
        if !(is_closed && is_name) || text[start..end].contains(&b'\n') {
            self.regions.push(Region { span: (start, end), kind: RegionKind::String });
            self.code[start + usize::from(is_closed)..end - usize::from(is_closed)].fill(b' ');
        }
        end
    }

    /// For each comment line, RUN lines aside, the prefix of its enabled directive, or else of one that opens it.
    pub fn used_prefixes(&self, text: &[u8]) -> Vec<Span> {
        let enabled = self.enabling.iter().map(|each| each.0).collect();
        let comments = self.regions.iter().filter(|each| matches!(each.kind, RegionKind::Comment | RegionKind::Check));
        let prefix_in = |line: Span| {
            let first = skip(text, line.0, |byte| b";#/ \t".contains(&byte));
            enabled_directive(text, line, &enabled).or(directives(text, line).next().filter(|span| span.0 == first))
        };
        comments.flat_map(|region| lines(text, region.span)).filter_map(prefix_in).collect()
    }
}

/// Where each module begins: at 0, and at each `;--- name` line of a `split-file` input.
pub fn module_starts(text: &[u8]) -> Vec<usize> {
    let mut starts = vec![0];
    if memmem::find(text, b"split-file").is_some() {
        starts.extend(memmem::find_iter(text, "--- ").filter_map(|at| match text[..at] {
            [.., b'\n', mark] if mark != b'\n' => Some(at - 1),
            [.., b'\n', b'/', b'/'] => Some(at - 2),
            _ => None,
        }));
    }
    starts
}
