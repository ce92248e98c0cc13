//! Is this file a copy of that one? Fingerprints propose pairs, and pixels decide.
//!
//! At upload, [`examine`] keeps a fingerprint, a thumbnail, a few findings and, for print, a finer
//! view. Later, [`judge`] lays two pictures over each other and looks for the worst local
//! difference. [`find`] and [`Plan`] do that for one picture and for a whole [`Library`].
//!
//! The folders build on each other in this order: `pixels`, `upload`, `pair`, `collection`.

mod collection;
mod pair;
mod pixels;
mod upload;

pub use self::collection::candidates::LOOKALIKES;
pub use self::collection::find::find;
pub use self::collection::library::{Key, Library, Near};
pub use self::collection::plan::Plan;
pub use self::collection::stars::{Entry, Group};
pub use self::pair::evidence::{Evidence, Stored};
pub use self::pair::judge::{compare_files, judge};
pub use self::pair::keep::by_promise;
pub use self::pair::level::Match;
pub use self::pixels::fingerprint::Fingerprint;
pub use self::upload::detail::MAX_DETAIL_BYTES;
pub use self::upload::examine::{
    Examined, examine, fingerprint_of_thumbnail, fingerprint_space, side,
};
pub use self::upload::provenance::{Findings, Provenance, Source};
