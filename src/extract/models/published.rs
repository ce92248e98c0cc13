//! The models that lookalike runs, and exactly which files their publishers gave out.

/// A network, in the precision that an extractor runs it in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Model {
    /// DINOv2 in 32-bit floats, for version 1 of `semantic`.
    Dinov2Floats,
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

pub const REPOSITORIES: [&Repository; 1] = [&DINOV2];

impl Model {
    pub(super) const ALL: [Self; 1] = [Self::Dinov2Floats];

    /// Its name on Hugging Face.
    pub fn name(self) -> &'static str {
        self.repository().name
    }

    pub(super) fn repository(self) -> &'static Repository {
        match self {
            Self::Dinov2Floats => &DINOV2,
        }
    }
}

impl Repository {
    pub fn bytes(&self) -> u64 {
        self.files.iter().map(|file| file.bytes).sum()
    }
}
