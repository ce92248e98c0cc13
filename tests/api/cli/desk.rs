//! Runs client commands against the real server.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

use crate::harness::{Server, binary, picture, png};

/// A server, and a folder to run commands in, which also holds their home folder.
pub struct Desk {
    pub server: Server,
    pub folder: TempDir,
}

pub struct Ran {
    pub code: i32,
    pub out: String,
    pub err: String,
}

pub fn run(command: &mut Command) -> Ran {
    let output = command.output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Ran { code: output.status.code().unwrap(), out: text(output.stdout), err: text(output.stderr) }
}

impl Ran {
    #[track_caller]
    pub fn ok(self) -> String {
        assert_eq!(self.code, 0, "{}{}", self.out, self.err);
        self.out
    }

    #[track_caller]
    pub fn failed(self, cause: &str) -> String {
        assert!(
            self.code == 1 && self.err.contains(cause),
            "expected {cause:?}: {} {}",
            self.code,
            self.err
        );
        self.out
    }
}

impl Desk {
    pub fn new(server_args: &[&str]) -> Self {
        Self { server: Server::with(server_args), folder: TempDir::new().unwrap() }
    }

    /// With five pictures below `pics`.
    pub fn with_pictures() -> Self {
        let desk = Self::new(&[]);
        for (seed, path) in
            (0..).zip(["top.png", "a/1.png", "a/2.png", "b/1.png", "b/deep/猫 \"%2F.png"])
        {
            desk.write(format!("pics/{path}"), png(picture(seed)));
        }
        desk
    }

    pub fn path(&self, path: impl AsRef<Path>) -> PathBuf {
        self.folder.path().join(path)
    }

    pub fn rename(&self, from: &str, to: &str) {
        fs::create_dir_all(self.path(to).parent().unwrap()).unwrap();
        fs::rename(self.path(from), self.path(to)).unwrap();
    }

    pub fn remove(&self, path: &str) {
        fs::remove_file(self.path(path)).unwrap();
    }

    pub fn link(&self, path: &str, target: &str) {
        std::os::unix::fs::symlink(self.path(target), self.path(path)).unwrap();
    }

    /// The metadata of each item of the collection `c`, without `add`'s fingerprint.
    pub async fn items(&self) -> BTreeMap<String, Value> {
        let page = self.server.get("c/items?descriptors=false&limit=10000").await.expect(200);
        let entry = |item: &Value| {
            let mut metadata = item["metadata"].clone();
            metadata.as_object_mut().unwrap().remove("fingerprint");
            (item["id"].as_str().unwrap().to_owned(), metadata)
        };
        page["items"].as_array().unwrap().iter().map(entry).collect()
    }

    pub async fn ids(&self) -> Vec<String> {
        self.items().await.into_keys().collect()
    }

    pub fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) {
        let path = self.path(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    /// The arguments are separated by spaces.
    pub fn command(&self, line: &str) -> Command {
        let mut command = binary();
        command
            .current_dir(self.folder.path())
            .args(line.split(' '))
            .env("LOOKALIKE_URL", &self.server.url)
            .env("HOME", self.path("home"));
        for name in ["XDG_CACHE_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME"] {
            command.env_remove(name);
        }
        command
    }

    pub fn run(&self, line: &str) -> Ran {
        run(&mut self.command(line))
    }

    #[track_caller]
    pub fn json(&self, line: &str) -> Value {
        serde_json::from_str(&self.run(&format!("{line} --json")).ok()).unwrap()
    }
}

/// Stored, unchanged, skipped and failed.
pub fn counts(summary: Value) -> [u64; 4] {
    ["stored", "unchanged", "skipped", "failed"].map(|name| summary[name].as_u64().unwrap())
}
