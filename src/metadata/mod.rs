//! Which items pass this condition?
