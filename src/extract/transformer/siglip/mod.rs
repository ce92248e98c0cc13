//! SigLIP, which puts pictures and texts in one space.

mod characters;
mod tokenizer;
mod towers;

use std::num::NonZeroUsize;

use lru::LruCache;
use parking_lot::Mutex;

use self::tokenizer::{TokenIds, Tokenizer};
use self::towers::{PictureTower, TextTower};
use crate::error::Result;

/// They take 3 MB.
const REMEMBERED_TEXTS: NonZeroUsize = NonZeroUsize::new(1024).unwrap();

pub struct Siglip {
    pictures: PictureTower,
    texts: TextTower,
    tokenizer: Tokenizer,
    recent_texts: Mutex<LruCache<TokenIds, Vec<f32>>>,
}

impl Siglip {
    /// Numbers in a vector.
    pub const WIDTH: usize = towers::WIDTH;
    /// Pictures are squares of this many pixels each way.
    pub const SIDE: usize = PictureTower::SIDE;

    /// From the bytes of its `model.safetensors` and `tokenizer.json`.
    pub fn read(weights: &[u8], tokenizer: &[u8]) -> anyhow::Result<Self> {
        Ok(Self {
            tokenizer: Tokenizer::read(tokenizer)?,
            pictures: PictureTower::read(weights)?,
            texts: TextTower::read(weights)?,
            recent_texts: Mutex::new(LruCache::new(REMEMBERED_TEXTS)),
        })
    }

    pub fn picture_vector(&self, pixels: &[[u8; 3]]) -> Vec<f32> {
        self.pictures.vector(pixels)
    }

    /// Refuses a text that is empty or too long.
    pub fn token_ids(&self, text: &str) -> Result<TokenIds> {
        self.tokenizer.ids(text)
    }

    pub fn text_vector(&self, ids: TokenIds) -> Vec<f32> {
        if let Some(vector) = self.recent_texts.lock().get(&ids) {
            return vector.clone();
        }
        let vector = self.texts.vector(&ids);
        self.recent_texts.lock().put(ids, vector.clone());
        vector
    }
}
