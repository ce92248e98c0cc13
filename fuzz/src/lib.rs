//! The project's parsers, compiled apart from the rest of it so that the targets build quickly.
//!
//! Each is the project's own source file, at its own place among the modules. Where one names
//! something that would pull in much more, a stand-in is declared here.

#[path = "../../src/cancel.rs"]
pub mod cancel;
#[path = "../../src/error.rs"]
pub mod error;
#[path = "../../src/metadata/mod.rs"]
pub mod metadata;

#[path = "../../src/extract"]
pub mod extract {
    pub mod picture {
        pub mod errors;
        pub mod header;
        pub mod ifd;

        pub mod formats {
            pub mod boxes;

            pub mod heif {
                pub mod items;
                pub mod tracks;
            }

            pub mod jpeg {
                pub mod block_means;
                pub mod segments;
            }

            pub mod raw {
                pub mod contents;
                pub mod kind;
            }
        }

        #[derive(Default)]
        pub struct Orientation;

        impl Orientation {
            fn from_tag(_: usize) -> Self {
                Self
            }

            fn from_exif(_: Option<&[u8]>) -> Self {
                Self
            }

            fn size(self, size: [usize; 2]) -> [usize; 2] {
                size
            }
        }
    }
}

#[path = "../../src/http"]
pub mod http {
    pub mod split;

    mod body {
        pub const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

        pub fn check_encoding(_: &[u8]) -> crate::error::Result<()> {
            Ok(())
        }
    }
}

#[path = "../../src/store"]
pub mod store {
    pub mod archive;
    pub mod item;
}
