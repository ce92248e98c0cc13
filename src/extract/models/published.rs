//! The models that lookalike runs, and exactly which files their publishers gave out.

/// A network, in the precision that an extractor runs it in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Model {
    Dinov2,
    /// DINOv2 in 32-bit floats, for version 1 of `semantic`.
    Dinov2Floats,
    Siglip,
}

/// A model's repository on a hub, at one revision.
#[derive(PartialEq)]
pub struct Repository {
    pub name: &'static str,
    pub revision: &'static str,
    /// The weights come first.
    pub files: &'static [PublishedFile],
}

#[derive(PartialEq)]
pub struct PublishedFile {
    pub name: &'static str,
    pub bytes: u64,
    pub hash: &'static str,
}

const DINOV2: Repository = Repository {
    name: "facebook/dinov2-small",
    revision: "ed25f3a31f01632728cabb09d1542f84ab7b0056",
    files: &[PublishedFile {
        name: "model.safetensors",
        bytes: 88_249_960,
        hash: "sha256:ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1",
    }],
};

const SIGLIP: Repository = Repository {
    name: "google/siglip-base-patch16-224",
    revision: "7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed",
    files: &[
        PublishedFile {
            name: "model.safetensors",
            bytes: 812_672_320,
            hash: "sha256:2c63cb7d1f2e95ba501893cbb8faeb4ea9a3af295498d35097126228659c2af8",
        },
        PublishedFile {
            name: "tokenizer.json",
            bytes: 2_399_357,
            hash: "sha256:c6e405cb7c670d56636a9402c81023a55bc6c3c53d89cf02b92f5c5005bfe920",
        },
    ],
};

pub const REPOSITORIES: [&Repository; 2] = [&DINOV2, &SIGLIP];

impl Model {
    pub(super) const ALL: [Self; 3] = [Self::Dinov2, Self::Dinov2Floats, Self::Siglip];

    /// Its name on Hugging Face.
    pub fn name(self) -> &'static str {
        self.repository().name
    }

    pub(super) fn repository(self) -> &'static Repository {
        match self {
            Self::Dinov2 | Self::Dinov2Floats => &DINOV2,
            Self::Siglip => &SIGLIP,
        }
    }
}

impl Repository {
    pub fn bytes(&self) -> u64 {
        self.files.iter().map(|file| file.bytes).sum()
    }
}
