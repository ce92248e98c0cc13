//! Turns a text into the tokens that `SiglipTokenizer` of Python's `transformers` gives.

use anyhow::{Context, anyhow, ensure};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use itertools::Itertools;
use serde_json::Value;
use tokenizers::EncodeOptions;

use super::characters::CharacterTable;
use super::towers::TextTower;
use crate::error::{Error, Result};

/// One place is kept for the token that ends a text.
const MOST_TOKENS: usize = TextTower::LENGTH - 1;
/// Far more than those tokens can spell. A longer text is refused unread.
const MOST_BYTES: usize = 4096;
/// SentencePiece's mark for the start of a word.
const WORD_START: char = '▁';

pub type TokenIds = [u32; TextTower::LENGTH];

pub struct Tokenizer {
    characters: CharacterTable,
    pieces: tokenizers::Tokenizer,
    /// It also pads.
    end: u32,
}

impl Tokenizer {
    /// From a `tokenizer.json`.
    pub fn read(file: &[u8]) -> anyhow::Result<Self> {
        let mut settings: Value = serde_json::from_slice(file)?;
        // `canonical` stands in for the normaliser.
        let normalizer = settings.get_mut("normalizer").map(Value::take).unwrap_or_default();
        let characters = character_table(&normalizer).context("the tokenizer is not SigLIP's")?;
        let pieces =
            tokenizers::from_str(&settings.to_string()).map_err(|error| anyhow!("{error}"))?;
        ensure!(
            pieces.get_vocab_size(true) <= TextTower::VOCABULARY,
            "the tokenizer has more tokens than the weights"
        );
        let end = pieces.token_to_id("</s>").context("the tokenizer lacks `</s>`")?;
        Ok(Self { characters, pieces, end })
    }

    pub fn ids(&self, text: &str) -> Result<TokenIds> {
        if text.len() > MOST_BYTES {
            return Err(too_long(format!("{} bytes", text.len())));
        }
        let words = self.canonical(text);
        if words.is_empty() {
            return Err(invalid("the text is empty, or has only spaces and punctuation".into()));
        }
        let encodings = self.pieces.encode(words, &EncodeOptions::no_specials()).wait();
        let encodings = encodings.map_err(|error| Error::internal(error.to_string()))?;
        let ids = encodings[0].ids();
        if ids.len() > MOST_TOKENS {
            return Err(too_long(format!("{} tokens", ids.len())));
        }
        let mut padded = [self.end; TextTower::LENGTH];
        padded[..ids.len()].copy_from_slice(ids);
        Ok(padded)
    }

    /// The text as the model's training texts were prepared. The published `tokenizer.json` only
    /// comes close: it keeps `/`, `<` and `>`, and knows no final sigma.
    fn canonical(&self, text: &str) -> String {
        let is_space = |c: char| c.is_whitespace() || matches!(c, '\x1c'..='\x1f' | WORD_START);
        let plain = text.to_lowercase().replace(|c: char| c.is_ascii_punctuation(), "");
        let replaced = self.characters.apply(&plain.replace(is_space, " "));
        replaced.split(' ').filter(|word| !word.is_empty()).join(" ")
    }
}

fn character_table(normalizer: &Value) -> Option<CharacterTable> {
    let steps = normalizer["normalizers"].as_array()?;
    let table = steps.iter().find_map(|step| step["precompiled_charsmap"].as_str())?;
    CharacterTable::read(&STANDARD.decode(table).ok()?)
}

fn too_long(length: String) -> Error {
    invalid(format!(
        "the text is too long: it has {length}, and the model takes at most {MOST_TOKENS} tokens, \
         which is about 50 English words"
    ))
}

fn invalid(message: String) -> Error {
    Error::invalid("invalid_query", message).at("text")
}
