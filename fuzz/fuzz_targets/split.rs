//! The JSON splitter gives the same items wherever the chunks end, and those of an array are the
//! ones that a JSON parser finds. The input's first byte chooses the mode and the chunks' size.
#![no_main]

use bytes::Bytes;
use lookalike_fuzz::http::split::Splitter;
use serde_json::Value;

fn split(by_line: bool, body: &[u8], size: usize) -> Option<Vec<Bytes>> {
    let mut splitter = Splitter::new(by_line);
    let mut items = vec![];
    for chunk in body.chunks(size) {
        items.extend(splitter.push(chunk).ok()?);
    }
    items.extend(splitter.finish().ok()?);
    Some(items)
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((choices, body)) = input.split_first() else { return };
    let by_line = choices & 1 == 1;
    let items = split(by_line, body, usize::MAX);
    assert_eq!(split(by_line, body, usize::from(choices >> 1) + 1), items);
    if let Ok(values) = serde_json::from_slice::<Vec<Value>>(body) {
        let parse = |item: &Bytes| serde_json::from_slice::<Value>(item).unwrap();
        assert_eq!(items.unwrap().iter().map(parse).collect::<Vec<_>>(), values);
    }
});
