//! Turns a text into the tokens that `SiglipTokenizer` of Python's `transformers` gives.

use anyhow::{Context, anyhow, ensure};
use tokenizers::EncodeOptions;
use unicode_normalization::UnicodeNormalization;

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
    pieces: tokenizers::Tokenizer,
    word_start: u32,
    /// It also pads.
    end: u32,
}

impl Tokenizer {
    /// From a `tokenizer.json`.
    pub fn read(file: &[u8]) -> anyhow::Result<Self> {
        let pieces = tokenizers::from_bytes(file).map_err(|error| anyhow!("{error}"))?;
        ensure!(
            pieces.get_vocab_size(true) <= TextTower::VOCABULARY,
            "the tokenizer has more tokens than the weights"
        );
        let id = |token: &str| {
            pieces.token_to_id(token).with_context(|| format!("the tokenizer lacks `{token}`"))
        };
        Ok(Self { word_start: id(&WORD_START.to_string())?, end: id("</s>")?, pieces })
    }

    pub fn ids(&self, text: &str) -> Result<TokenIds> {
        if text.len() > MOST_BYTES {
            return Err(too_long(format!("{} bytes", text.len())));
        }
        let encodings = self.pieces.encode(canonical(text), &EncodeOptions::no_specials()).wait();
        let encodings = encodings.map_err(|error| Error::internal(error.to_string()))?;
        let mut ids = encodings[0].ids();
        // An invisible character at the end becomes a space only after the text has been trimmed.
        while let Some(shorter) = ids.strip_suffix(&[self.word_start]) {
            ids = shorter;
        }
        if ids.is_empty() {
            return Err(invalid("the text is empty, or has only spaces and punctuation".into()));
        }
        if ids.len() > MOST_TOKENS {
            return Err(too_long(format!("{} tokens", ids.len())));
        }
        let mut padded = [self.end; TextTower::LENGTH];
        padded[..ids.len()].copy_from_slice(ids);
        Ok(padded)
    }
}

/// What the published `tokenizer.json` does otherwise than the tokenizer that the model was trained
/// with. It keeps `/`, `<` and `>`, knows no final sigma, and leaves some letters decomposed.
fn canonical(text: &str) -> String {
    let is_separator = |letter| matches!(letter, '\x1c'..='\x1f' | WORD_START);
    let lowercase = text.to_lowercase();
    let kept = lowercase.chars().filter(|letter| !letter.is_ascii_punctuation());
    kept.map(|letter| if is_separator(letter) { ' ' } else { letter }).nfc().collect()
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
