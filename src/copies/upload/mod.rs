//! What is measured and kept when a picture is stored.

pub mod detail;
pub mod examine;
pub mod frames;
pub mod history;
pub mod lettering;
pub mod print;
pub mod provenance;
pub mod sharpness;
