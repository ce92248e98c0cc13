//! Finding a picture from a part of it.
