//! The server as a process with a data folder: stopping it, failing to start it, and what it leaves
//! on disk.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use crate::harness::{Server, binary};

impl Server {
    pub fn terminate(&self) {
        let kill = format!("kill -TERM {}", self.process.id());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    }

    /// Waits for it to exit with 0.
    pub async fn exited(&mut self) {
        let started = Instant::now();
        while !self.log.lock().unwrap().contains("stopped") {
            assert!(started.elapsed() < Duration::from_secs(20), "it is still running");
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
        assert!(self.process.wait().unwrap().success());
    }

    pub async fn stop(&mut self) {
        self.terminate();
        self.exited().await;
    }
}

/// What a server says when it refuses to start.
pub fn refusal(data: &Path, args: &[&str]) -> String {
    let listen = if args.contains(&"--listen") { &[][..] } else { &["--listen", "127.0.0.1:0"] };
    let mut command = binary();
    command
        .arg("--data-dir")
        .arg(data)
        .args(listen)
        .args(args)
        .stderr(std::process::Stdio::piped());
    let (mut process, started) = (command.spawn().unwrap(), Instant::now());
    while process.try_wait().unwrap().is_none() && started.elapsed() < Duration::from_secs(20) {
        std::thread::sleep(Duration::from_millis(10));
    }
    process.kill().ok();
    let output = process.wait_with_output().unwrap();
    let said = String::from_utf8(output.stderr).unwrap();
    assert!(output.status.code().is_some_and(|code| code != 0), "it started: {said}");
    said
}

/// Every file below a folder, by its path from there.
pub fn files(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let entries = walkdir::WalkDir::new(folder).into_iter().map(Result::unwrap);
    let read =
        |path: &Path| (path.strip_prefix(folder).unwrap().to_owned(), std::fs::read(path).unwrap());
    entries.filter(|entry| entry.file_type().is_file()).map(|entry| read(entry.path())).collect()
}

/// A new data folder with these files.
pub fn folder_of(files: &BTreeMap<PathBuf, Vec<u8>>) -> std::sync::Arc<tempfile::TempDir> {
    let folder = tempfile::TempDir::new().unwrap();
    for (path, bytes) in files {
        let path = folder.path().join(path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, bytes).unwrap();
    }
    folder.into()
}
