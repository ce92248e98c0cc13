//! The input's first line is a filter, and any others are metadata. A filter is refused with its
//! field, or gives verdicts that agree with its negation, its cache key and each row taken alone.
//!
//!     cargo fuzz run -s none filter -- -max_total_time=600 -dict=fuzz/filter.dict
#![no_main]

#[path = "../../src/error.rs"]
mod error;
#[path = "../../src/collection/filter/mod.rs"]
mod filter;

use std::sync::Arc;

use filter::{Column, Filter};

const ROWS: [&str; 4] = [
    "{}",
    r#"{"a":1,"b":"x"}"#,
    r#"{"a":[-0.0,18446744073709551615,[1e300],null],"b":true}"#,
    r#"{"a":[{"b":2},{"b":["x"]}],"b":{"a":{}}}"#,
];

fn verdicts(filter: &Filter, rows: &[&str]) -> Vec<bool> {
    filter.evaluate(rows.len(), &|path| Arc::new(Column::new(path, rows.iter().copied())))
}

libfuzzer_sys::fuzz_target!(|input: &str| {
    let mut lines = input.lines();
    let text = lines.next().unwrap_or_default();
    let filter = match Filter::parse(text) {
        Ok(Some(filter)) => filter,
        Ok(None) => return,
        Err(error) => return assert!(error.field.is_some_and(|field| field.starts_with("filter"))),
    };
    let rows: Vec<&str> = ROWS.into_iter().chain(lines.take(4)).collect();
    let passes = verdicts(&filter, &rows);
    assert!(rows.iter().zip(&passes).all(|(row, &passes)| verdicts(&filter, &[row]) == [passes]));
    assert_eq!(verdicts(&Filter::parse(filter.key()).unwrap().unwrap(), &rows), passes);
    // One more level can be past the limit.
    if let Ok(Some(negation)) = Filter::parse(&format!(r#"{{"$not":{text}}}"#)) {
        assert!(verdicts(&negation, &rows).iter().zip(&passes).all(|(a, b)| a != b));
    }
});
