//! The packed form of a text: one word for each Unicode scalar value.

use super::Descriptor;
use crate::error::{Error, Result};

pub const MAX_CHARACTERS: usize = 65_536;

pub fn pack(descriptor: Descriptor) -> Result<Vec<u32>> {
    let Descriptor::Text(text) = descriptor else { return Err(descriptor.mismatch("text")) };
    let count = text.chars().count();
    if count > MAX_CHARACTERS {
        return Err(Error::too_large(format!(
            "a text may have {MAX_CHARACTERS} characters, not {count}"
        ))
        .at("text"));
    }
    Ok(text.chars().map(u32::from).collect())
}

pub fn unpack(words: &[u32]) -> Option<Descriptor> {
    words.iter().map(|&word| char::from_u32(word)).collect::<Option<_>>().map(Descriptor::Text)
}
