//! Is this file a copy of that one?
