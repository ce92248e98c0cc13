//! Local features, for finding a part of a picture.
