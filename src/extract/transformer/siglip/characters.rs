//! SentencePiece's table of replacements, such as `fi` for `ﬁ`.
//!
//! The `tokenizers` crate applies it by graphemes, and so drops or fails to join some accents.
//! SentencePiece, which the model was trained with, takes the longest match at each place.

use std::ffi::CStr;

pub struct CharacterTable {
    /// A double-array trie over bytes, in the layout of darts-clone.
    trie: Vec<u32>,
    /// Texts that each end with a zero byte.
    replacements: Vec<u8>,
}

struct Match<'a> {
    replacement: &'a str,
    rest: &'a str,
}

#[derive(Clone, Copy)]
struct Unit(u32);

impl Unit {
    const IS_VALUE: u32 = 1 << 31;
    const HAS_LEAF: u32 = 1 << 8;
    const IS_FAR: u32 = 1 << 9;

    fn is_for(self, byte: u8) -> bool {
        self.0 & (Self::IS_VALUE | 0xff) == u32::from(byte)
    }

    fn has_leaf(self) -> bool {
        self.0 & Self::HAS_LEAF != 0
    }

    fn offset(self) -> usize {
        let offset = (self.0 >> 10) as usize;
        if self.0 & Self::IS_FAR == 0 { offset } else { offset << 8 }
    }

    fn value(self) -> usize {
        (self.0 & !Self::IS_VALUE) as usize
    }
}

impl CharacterTable {
    /// From a `precompiled_charsmap`: the trie's size in bytes, the trie, and the replacements.
    pub fn read(bytes: &[u8]) -> Option<Self> {
        let (size, rest) = bytes.split_first_chunk()?;
        let (trie, replacements) = rest.split_at_checked(u32::from_le_bytes(*size) as usize)?;
        Some(Self { trie: bytemuck::pod_collect_to_vec(trie), replacements: replacements.to_vec() })
    }

    pub fn apply(&self, text: &str) -> String {
        let mut text = text;
        let mut replaced = String::with_capacity(text.len());
        while let Some(first) = text.chars().next() {
            let (kept, rest) = text.split_at(first.len_utf8());
            let found = self.longest_match(text).unwrap_or(Match { replacement: kept, rest });
            replaced.push_str(found.replacement);
            text = found.rest;
        }
        replaced
    }

    fn longest_match<'a>(&'a self, text: &'a str) -> Option<Match<'a>> {
        let unit_at = |node: usize| self.trie.get(node).copied().map(Unit);
        let mut longest = None;
        let mut node = unit_at(0)?.offset();
        for (at, byte) in text.bytes().enumerate() {
            node ^= usize::from(byte);
            let Some(unit) = unit_at(node).filter(|unit| unit.is_for(byte)) else { break };
            node ^= unit.offset();
            if unit.has_leaf() {
                let bytes = self.replacements.get(unit_at(node)?.value()..)?;
                let replacement = CStr::from_bytes_until_nul(bytes).ok()?.to_str().ok()?;
                longest = Some(Match { replacement, rest: text.get(at + 1..)? });
            }
        }
        longest
    }
}
