use std::fs;
use std::path::Path;
use std::process::Command;

use lookalike::error::Kind;
use lookalike::store::{Changes, open_sqlite};

use crate::harness::{Place, commit, create, dump, put, record, try_commit};

fn folder_size(file: &Path) -> u64 {
    fs::read_dir(file.parent().unwrap())
        .unwrap()
        .map(|entry| entry.unwrap().metadata().unwrap().len())
        .sum()
}

/// About a megabyte.
fn batch(prefix: usize) -> Changes {
    put((0..500).map(|n| record(&format!("{prefix}-{n}"), 450, None)))
}

#[tokio::test]
async fn a_newer_database_is_refused_and_left_untouched() {
    let place = Place::sqlite();
    place.open().await.close().await;
    place.sql("PRAGMA user_version = 200").await;
    let before = fs::read(place.file()).unwrap();
    let error = place.try_open().await.err().unwrap();
    assert_eq!(error.code, "newer_format");
    assert!(error.message.contains("schema version 200"));
    assert!(fs::read(place.file()).unwrap() == before);
    assert_eq!(folder_size(&place.file()), before.len() as u64);
}

#[tokio::test]
async fn a_file_that_is_no_database_is_named() {
    let place = Place::sqlite();
    fs::write(place.file(), "shopping list ".repeat(100)).unwrap();
    let message = place.try_open().await.err().unwrap().message;
    assert!(message.contains("lookalike.db") && message.contains("not a database"), "{message}");
}

#[tokio::test]
async fn a_dropped_collection_gives_its_space_back() {
    let place = Place::sqlite();
    let store = place.open().await;
    let uuid = create(&*store, "c").await;
    for prefix in 0..30 {
        commit(&*store, uuid, batch(prefix)).await;
    }
    assert!(folder_size(&place.file()) > 27 << 20);
    store.drop_collection("c").await.unwrap();
    store.tidy().await.unwrap();
    assert!(folder_size(&place.file()) < 9 << 20);
}

struct SmallDisk(tempfile::TempDir);

impl Drop for SmallDisk {
    fn drop(&mut self) {
        Command::new("umount").arg("--lazy").arg(self.0.path()).status().unwrap();
    }
}

#[tokio::test]
#[ignore = "needs the right to mount a tmpfs"]
async fn a_full_disk_refuses_writes_until_room_returns() {
    let disk = SmallDisk(tempfile::tempdir().unwrap());
    let folder = disk.0.path();
    assert!(
        Command::new("mount")
            .args(["-t", "tmpfs", "-o", "size=16m", "tmpfs"])
            .arg(folder)
            .status()
            .unwrap()
            .success()
    );
    let store = open_sqlite(&folder.join("db")).await.unwrap();
    let uuid = create(&*store, "c").await;
    let position = commit(&*store, uuid, batch(0)).await;

    assert!(fs::write(folder.join("ballast"), vec![1; 16 << 20]).is_err());
    for _ in 0..3 {
        assert_eq!(try_commit(&*store, uuid, batch(1)).await.unwrap_err().kind, Kind::DiskFull);
        assert_eq!(store.head("c").await.unwrap().unwrap().position, position);
        assert_eq!(dump(&*store, uuid).await.len(), 500);
    }
    fs::remove_file(folder.join("ballast")).unwrap();
    commit(&*store, uuid, batch(1)).await;
    assert_eq!(dump(&*store, uuid).await.len(), 1000);
    store.close().await;
}
