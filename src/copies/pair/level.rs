//! How closely two items match.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// How closely two items match. Asking for a level includes the stricter ones, which sort first.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, ToSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Match {
    /// The same file, byte for byte; for raw descriptors, equal ones.
    Identical,
    /// The same picture: resized, recompressed, in another format, turned, mirrored, or with other
    /// plain margins.
    Copy,
    /// One picture, altered: tone, colour, grey, blur, a stretch, a crop that keeps at least half,
    /// a caption or a watermark.
    Edited,
    /// Within a radius, and no more than that.
    Similar,
}
