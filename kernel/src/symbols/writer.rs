//! Packs what a reader found. The word lists come from the same spans that are packed, so the two always agree.

use std::cell::OnceCell;
use std::cmp::Reverse;

use foldhash::{HashMap, HashMapExt};

use super::table::pack;
use super::word_lists::{References, list_words};
use super::{DEFINITION_XOR_FROM, Definition, FORMAT, Facts, FileSymbols, Import, Kind, LOCAL_XOR_FROM, PLAIN_FORMAT};
use crate::Span;
use crate::words::is_ascii_word;

const LONGEST_SCOPE_NAME: usize = 200;
const NO_XOR: usize = usize::MAX;

/// What indexing keeps of a file's symbols. `languages.model.Analysis` describes each field.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Analysis {
    pub packed: Vec<u8>,
    pub references: Vec<u8>,
    pub definitions: Vec<u8>,
    pub calls: Vec<u8>,
    pub principal: Vec<u8>,
    pub shapes: Vec<u8>,
    pub kinds: Vec<Kind>,
    pub problem: Option<String>,
}

/// Of two spans that overlap in one list, the earlier is kept. Functions and classes with a body become the scopes.
pub fn encode(text: &[u8], mut found: FileSymbols, references: References) -> Analysis {
    let tidier = Tidier { text, runs: OnceCell::new() };
    tidier.tidy(&mut found.regions, |region| &mut region.span);
    tidier.tidy(&mut found.definitions, |definition| &mut definition.name);
    tidier.tidy(&mut found.locals, |local| &mut local.name);
    tidier.tidy(&mut found.calls, |span| span);
    tidier.tidy(&mut found.namesakes, |span| span);
    tidier.tidy(&mut found.names, |span| span);
    found.imports.sort();
    if let Some(facts) = &mut found.facts {
        facts.of_names.sort_by_key(|&(start, _)| start);
        facts.of_names.dedup_by_key(|&mut (start, _)| start);
    }

    let mut is_present = [false; Kind::ALL.len()];
    let kinds = found.definitions.iter().map(|each| each.kind).chain(found.locals.iter().map(|each| each.kind));
    kinds.for_each(|kind| is_present[kind as usize] = true);
    Analysis {
        packed: pack_sections(text, &found),
        kinds: Kind::ALL.iter().copied().filter(|&kind| is_present[kind as usize]).collect(),
        problem: found.problem.take(),
        ..list_words(text, &found, references)
    }
}

struct Tidier<'a> {
    text: &'a [u8],
    /// Where each run of word bytes, or of other bytes, starts. Few files need it.
    runs: OnceCell<Vec<usize>>,
}

impl Tidier<'_> {
    /// Sorts rows, widens the spans that cut a word, and drops those that are empty or overlap an earlier one.
    fn tidy<T: Copy>(&self, rows: &mut Vec<T>, span_of: impl Fn(&mut T) -> &mut Span) {
        rows.retain_mut(|row| {
            let (start, end) = *span_of(row);
            *span_of(row) = (self.word_around(start).0, self.word_around(end).1);
            start < end
        });
        rows.sort_by_key(|&(mut row)| span_of(&mut row).0);
        let mut furthest = 0;
        rows.retain_mut(|row| {
            let (start, end) = *span_of(row);
            let is_clear = start >= furthest;
            furthest = furthest.max(end);
            is_clear
        });
    }

    fn is_in_word(&self, at: usize) -> bool {
        self.text.get(at).is_some_and(|&byte| is_ascii_word(byte) || !byte.is_ascii())
    }

    /// The word that `offset` cuts, or else an empty span there.
    fn word_around(&self, offset: usize) -> Span {
        if offset == 0 || !self.is_in_word(offset - 1) || !self.is_in_word(offset) {
            return (offset, offset);
        }
        let starts_run = |&at: &usize| at == 0 || self.is_in_word(at - 1) != self.is_in_word(at);
        let runs = self.runs.get_or_init(|| (0..=self.text.len()).filter(starts_run).collect());
        let next = runs.partition_point(|&start| start <= offset);
        (runs[next - 1], runs[next])
    }
}

fn pack_sections(text: &[u8], found: &FileSymbols) -> Vec<u8> {
    let spans = |spans: &[Span]| pack(spans, NO_XOR, |&(start, end)| [start, end - start]);
    let (scopes, scope_names) = pack_scopes(text, &found.definitions);
    let mut sections = vec![
        pack(&found.regions, NO_XOR, |each| [each.span.0, each.span.1 - each.span.0, each.kind as usize]),
        pack(&found.definitions, DEFINITION_XOR_FROM, |each| {
            let [start, length, before, after] = placed(each.name, each.extent);
            let kind = 2 * each.kind as usize + usize::from(each.is_declaration);
            let body = each.extent.1.saturating_sub(each.signature_end);
            [start, length, kind, before, after, body, each.parent.map_or(0, |parent| parent + 1)]
        }),
        pack(&found.locals, LOCAL_XOR_FROM, |each| {
            let [start, length, before, after] = placed(each.name, each.extent);
            let since = if each.visible.0 == start { 0 } else { each.visible.0.max(1) };
            [start, length, each.kind as usize, before, after, since, each.visible.1]
        }),
        spans(&found.calls),
        scopes,
        spans(&found.namesakes),
        scope_names,
        found.imports.iter().map(import_line).collect::<Vec<_>>().join("\n").into_bytes(),
    ];
    if let Some(facts) = &found.facts {
        sections.extend(pack_facts(facts));
        sections.push(spans(&found.names));
    }
    if sections.iter().all(Vec::is_empty) {
        return Vec::new();
    }
    let mut packed = vec![if found.facts.is_some() { FORMAT } else { PLAIN_FORMAT }];
    packed.extend(sections.iter().flat_map(|section| (section.len() as u32).to_le_bytes()));
    sections.iter().for_each(|section| packed.extend_from_slice(section));
    packed
}

/// The table of the facts, and their texts.
fn pack_facts(facts: &Facts) -> [Vec<u8>; 2] {
    let count = facts.of_names.len();
    let (mut lines, mut numbers, mut rows) =
        (facts.of_file.clone(), HashMap::with_capacity(count / 2), Vec::with_capacity(count));
    for &(start, (first, end)) in &facts.of_names {
        let (text, next) = (&facts.texts[first..end], numbers.len() + 1);
        let number = numbers.entry(text).or_insert_with(|| {
            lines.push(b'\n');
            lines.extend_from_slice(text);
            next
        });
        rows.push([start, *number]);
    }
    [pack(&rows, NO_XOR, |&row| row), lines]
}

/// A name's start and length, and how far its extent reaches before it and after it.
fn placed((start, end): Span, extent: Span) -> [usize; 4] {
    [start, end - start, start.saturating_sub(extent.0), extent.1.saturating_sub(end)]
}

fn import_line(Import { span, target }: &Import) -> String {
    let is_space = |character: char| character.is_whitespace() || matches!(character, '\x1c'..='\x1f');
    let words: Vec<_> = target.split(is_space).filter(|word| !word.is_empty()).collect();
    format!("{} {} {}", span.0, span.1, words.join(" "))
}

/// The table of the scopes, and their names.
fn pack_scopes(text: &[u8], definitions: &[Definition]) -> (Vec<u8>, Vec<u8>) {
    use Kind::{Class, Enum, Function, Interface, Method, Record, Struct, Trait, Union};
    let mut scopes: Vec<(Span, Span)> = definitions
        .iter()
        .filter(|each| {
            matches!(each.kind, Function | Method | Class | Struct | Union | Enum | Interface | Trait | Record)
        })
        .filter(|each| !each.is_declaration)
        .map(|each| ((each.extent.0.min(each.name.0), each.extent.1), each.name))
        .collect();
    scopes.sort_by_key(|&((start, end), _)| (start, Reverse(end)));

    let (mut rows, mut names) = (Vec::new(), Vec::new());
    let mut around: Vec<(usize, usize)> = Vec::new();
    for (row, ((start, end), name)) in scopes.into_iter().enumerate() {
        while around.pop_if(|&mut (_, outer_end)| outer_end <= start).is_some() {}
        let rows_back = around.last().map_or(0, |&(outer_row, _)| row - outer_row);
        rows.push([start, end.saturating_sub(start), rows_back, name.0 - start]);
        around.push((row, end));
        let name = text[name.0..name.1].iter().take(LONGEST_SCOPE_NAME);
        names.extend(name.map(|&byte| if byte == b'\n' { b' ' } else { byte }).chain([b'\n']));
    }
    names.pop();
    (pack(&rows, NO_XOR, |&row| row), names)
}
