//! From file names to the parts of an id.

use std::borrow::Cow;
use std::collections::HashSet;
use std::ffi::OsStr;

use unicode_normalization::{UnicodeNormalization, is_nfc};

/// The spelling that keyboards type (NFC). macOS stores an accent apart from its letter.
pub fn composed(text: &str) -> Cow<'_, str> {
    if text.is_ascii() || is_nfc(text) { text.into() } else { text.nfc().collect() }
}

/// A name as text. Each byte that is not UTF-8 is written as in `%E9`.
fn escaped(name: &OsStr) -> String {
    let mut text = String::with_capacity(name.len());
    for chunk in name.as_encoded_bytes().utf8_chunks() {
        text.push_str(chunk.valid());
        text.extend(
            chunk.invalid().iter().map(|&byte| percent_encoding::percent_encode_byte(byte)),
        );
    }
    text
}

pub fn part(name: &OsStr) -> String {
    composed(&escaped(name)).into_owned()
}

/// A different part for each name in a folder. Where two names come to one part, the name that is
/// spelt that way has it.
pub fn parts(names: &[&OsStr]) -> Vec<String> {
    let mut parts: Vec<String> = names.iter().map(|name| part(name)).collect();
    let is_respelt = |index: usize, parts: &[String]| names[index] != parts[index].as_str();
    let respelt: Vec<usize> = (0..names.len()).filter(|&index| is_respelt(index, &parts)).collect();
    if respelt.is_empty() {
        return parts;
    }
    let mut taken: HashSet<String> = (0..names.len())
        .filter(|&index| !is_respelt(index, &parts))
        .map(|index| parts[index].clone())
        .collect();
    for index in respelt {
        if taken.contains(&parts[index]) {
            parts[index] = escaped(names[index]);
        }
        while !taken.insert(parts[index].clone()) {
            parts[index].insert(0, '%');
        }
    }
    parts
}

/// The name of the folder that a path of parts leads through last.
pub fn parent_name(path: &str) -> Option<&str> {
    path.rsplit('/').nth(1)
}

#[cfg(test)]
mod tests {
    use std::os::unix::ffi::OsStrExt;

    use super::*;

    #[test]
    fn names_that_look_alike_get_different_parts() {
        let decomposed = OsStr::new("Zu\u{308}rich");
        let latin = OsStr::from_bytes(b"caf\xe9");
        assert_eq!(parts(&[decomposed, latin]), ["Zürich", "caf%E9"]);
        assert_eq!(
            parts(&[decomposed, OsStr::new("Zürich"), latin, OsStr::new("caf%E9")]),
            ["Zu\u{308}rich", "Zürich", "%caf%E9", "caf%E9"]
        );
    }
}
