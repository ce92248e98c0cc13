//! The input's first line is a filter, and any others are metadata. A filter is refused with its
//! field, or gives verdicts that agree with its columns, its own text and its negation.
#![no_main]

use lookalike_fuzz::cancel::Cancel;
use lookalike_fuzz::metadata::{Cache, Columns, Documents, Filter, Metadata};

const ROWS: [&str; 4] = [
    "{}",
    r#"{"a":1,"b":"x"}"#,
    r#"{"a":[-0.0,18446744073709551615,[1e300],null],"b":true}"#,
    r#"{"a":[{"b":2},{"b":["x"]}],"b":{"a":"2024-05-01T23:30:00-05:00"}}"#,
];
const IDS: [&str; 8] = ["a", "a/b", "b", "c", "d", "e", "f", "x"];
const CACHE_BYTES: usize = 1 << 20;

struct Rows(Vec<String>);

impl Documents for Rows {
    fn count(&self) -> usize {
        self.0.len()
    }

    fn id(&self, row: usize) -> &str {
        IDS[row]
    }

    fn metadata(&self, row: usize) -> &str {
        &self.0[row]
    }
}

impl Rows {
    fn verdicts(&self, filter: &Filter) -> Vec<bool> {
        IDS.iter().zip(&self.0).map(|(id, metadata)| filter.matches(id, metadata)).collect()
    }
}

libfuzzer_sys::fuzz_target!(|input: &str| {
    let mut lines = input.lines();
    let text = lines.next().unwrap_or_default();
    let filter = match Filter::parse(text) {
        Ok(Some(filter)) => filter,
        Ok(None) => return,
        Err(error) => return assert!(error.field.is_some_and(|field| field.starts_with("filter"))),
    };
    let valid = ROWS.into_iter().chain(lines).filter_map(|line| Metadata::parse(line).ok());
    let rows = Rows(valid.take(IDS.len()).map(Metadata::into_text).collect());
    let passes = rows.verdicts(&filter);

    let columns = Columns::new(&Cache::new(CACHE_BYTES));
    let selection = columns.select(&rows, &filter, &Cancel::default()).unwrap();
    assert!(passes.iter().enumerate().all(|(row, &passes)| selection.contains(row) == passes));
    assert_eq!(rows.verdicts(&Filter::parse(filter.text()).unwrap().unwrap()), passes);
    // One more level can be past the limit.
    if let Ok(Some(negation)) = Filter::parse(&format!(r#"{{"$not":{text}}}"#)) {
        assert!(rows.verdicts(&negation).iter().zip(&passes).all(|(a, b)| a != b));
    }
});
