//! Speeded-up robust features (Bay, Ess, Tuytelaars and Van Gool, 2008), summarised as `sift`'s
//! are.
//!
//! SURF is patented in some countries, so it is built only with the cargo feature `surf`.

#[cfg(feature = "surf")]
mod describe;
#[cfg(feature = "surf")]
mod extractor;
#[cfg(feature = "surf")]
mod hessian;
#[cfg(feature = "surf")]
mod integral;

use super::picture;
use super::recipe::Recipe;
use super::sift::signature;

/// Four sums for each of 4 × 4 cells.
const DIMS: usize = 64;

pub const RECIPE: Recipe = Recipe {
    newest_version: 1,
    space: |_| signature::space(DIMS),
    duplicate_radius: 1.2,
    recognises: picture::recognises,
    #[cfg(feature = "surf")]
    build: |_| Ok(super::recipe::Extractor::Pictures(Box::new(extractor::Surf))),
    #[cfg(not(feature = "surf"))]
    build: |_| {
        let message = "this lookalike was built without SURF, which is patented in some countries; \
                       build it with `--features surf`, or use `sift`";
        Err(crate::error::Error::invalid("invalid_settings", message).at("extractor.kind"))
    },
};
