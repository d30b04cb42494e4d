use std::time::Duration;

use fastrand::Rng;

use super::read;
use crate::error::Error;
use crate::stop::Stop;
use crate::symbols::{Keywords, References, encode};

const PIECES: &str = "{ } ( ) < > [ ] ; , : :: = * & ~ -> ... \" ' \\ /* */ // # \n \r\n é $ 0 a b A_MACRO R\"( u8 int \
    struct class enum typedef namespace template operator for if else auto const using public friend typeof \
    __attribute__ #define #if #else #endif #include f(a) (*p) [a](int\tb){";

#[test]
fn any_run_of_tokens_gives_spans_within_the_text() {
    let pieces: Vec<&str> = PIECES.split(' ').collect();
    let keywords: Keywords = [b"int".to_vec(), b"for".to_vec()].into_iter().collect();
    let rounds = if std::env::var_os("CODELOUPE_TESTS_LONG").is_some() { 1_000_000 } else { 20_000 };
    for seed in 0..rounds {
        let mut chance = Rng::with_seed(seed);
        let piece = |_| [pieces[chance.usize(..pieces.len())], if chance.bool() { " " } else { "" }].concat();
        let text: String = (0..seed % 60).map(piece).collect();
        let found = read(text.as_bytes(), seed % 7 > 1, &keywords, &Stop::never()).unwrap();
        let shared = found.definitions.iter().flat_map(|each| [each.name, each.extent]);
        let mut spans = shared.chain(found.locals.iter().flat_map(|each| [each.name, each.extent]));
        assert!(spans.all(|(start, end)| start <= end && end <= text.len()), "{text:?}");
        encode(text.as_bytes(), found, References::NamesBut(&keywords));
    }
}

#[test]
fn deep_nesting_fits_a_small_stack() {
    let openings =
        ["namespace a {", "struct {", "struct a {", "void f() { typedef ", "int a = [](){", "(", "a<", "#if a\n"];
    let work = move || {
        for text in openings.map(|opening| opening.repeat(3000)) {
            read(text.as_bytes(), true, &Keywords::default(), &Stop::never()).unwrap();
        }
    };
    std::thread::Builder::new().stack_size(1 << 19).spawn(work).unwrap().join().unwrap();
}

#[test]
fn quadratic_work_ends_at_the_deadline() {
    let text = format!("int {}::*;", "a".repeat(3_000_000));
    let stop = Stop::new(Some(Duration::from_millis(20)), || Ok(()));
    assert!(matches!(read(text.as_bytes(), true, &Keywords::default(), &stop), Err(Error::Timeout)));
}
