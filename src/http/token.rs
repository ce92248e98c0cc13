//! Tokens: search keys that are narrowed to one collection and a filter, and that expire.
//!
//! A token is its own record, sealed with a key that is derived from the admin key. So every
//! replica accepts it, none stores it, and whoever holds it cannot read the filter, which may name
//! hidden fields.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use ring::aead::{Aad, CHACHA20_POLY1305, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};
use ring::rand::{SystemRandom, generate};
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::metadata::Filter;

const PREFIX: &str = "lk1.";
/// Proxies commonly refuse a longer header.
const MAX_LENGTH: usize = 8000;

#[derive(Serialize, Deserialize)]
pub struct Grant {
    pub collection: String,
    pub filter: Option<Filter>,
    /// In Unix seconds.
    pub expires: u64,
}

impl Grant {
    pub fn seal(&self, admin: &blake3::Hash) -> Result<String> {
        let failed = |_| Error::internal("cannot seal a token");
        let nonce: [u8; NONCE_LEN] = generate(&SystemRandom::new()).map_err(failed)?.expose();
        let mut sealed = serde_json::to_vec(self).expect("a grant is JSON");
        key(admin)
            .seal_in_place_append_tag(
                Nonce::assume_unique_for_key(nonce),
                Aad::empty(),
                &mut sealed,
            )
            .map_err(failed)?;
        let token = format!("{PREFIX}{}", URL_SAFE_NO_PAD.encode([&nonce[..], &sealed].concat()));
        if token.len() > MAX_LENGTH {
            let message = format!("a token may be {MAX_LENGTH} bytes; give it a shorter filter");
            return Err(Error::too_large(message).at("filter"));
        }
        Ok(token)
    }

    /// `None` for anything that this admin key did not seal.
    pub fn open(token: &str, admin: &blake3::Hash) -> Option<Self> {
        let mut bytes = URL_SAFE_NO_PAD.decode(token.strip_prefix(PREFIX)?).ok()?;
        let (nonce, sealed) = bytes.split_first_chunk_mut::<NONCE_LEN>()?;
        let nonce = Nonce::assume_unique_for_key(*nonce);
        serde_json::from_slice(key(admin).open_in_place(nonce, Aad::empty(), sealed).ok()?).ok()
    }
}

fn key(admin: &blake3::Hash) -> LessSafeKey {
    let key = blake3::derive_key("lookalike search token 1", admin.as_bytes());
    LessSafeKey::new(UnboundKey::new(&CHACHA20_POLY1305, &key).expect("the key has 32 bytes"))
}
