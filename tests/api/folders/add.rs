//! What `add` takes from a folder, and how items follow their files.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;

use serde_json::json;

use crate::cli::desk::{Desk, counts};
use crate::harness::{ids, picture, png};

async fn star(desk: &Desk, id: &str, stars: u64) {
    let path = format!("c/items/{}", id.replace('/', "%2F"));
    desk.server.patch(&path, json!({"metadata": {"stars": stars}})).await.expect(200);
}

/// Stores a file as version 0.1 of `add` did.
async fn store_as_before(desk: &Desk, id: &str, path: &str) {
    let content = fs::read(desk.path(path)).unwrap();
    let status = desk.path(path).metadata().unwrap();
    let modified = status.modified().unwrap().duration_since(std::time::UNIX_EPOCH).unwrap();
    let mut stamp = blake3::Hasher::new();
    stamp.update(&status.len().to_le_bytes()).update(&modified.as_nanos().to_le_bytes());
    stamp.update(&status.ctime().to_le_bytes()).update(&status.ctime_nsec().to_le_bytes());
    let hash = blake3::hash(&content).to_hex();
    let fingerprint = format!("{hash:.24}-{:.12}", stamp.finalize().to_hex());
    let path = format!(
        "c/items/{}?metadata={}",
        id.replace('/', "%2F"),
        json!({"fingerprint": fingerprint})
    );
    desk.server.put_file(&path, content).await.expect(201);
}

#[tokio::test]
async fn each_real_file_has_one_item_under_its_real_path() {
    let desk = Desk::new(&[]);
    desk.write("pics/real/1.png", png(picture(1)));
    desk.write("pics/real/2.png", png(picture(2)));
    desk.write("outside/3.png", png(picture(3)));
    desk.link("pics/a-file.png", "pics/real/1.png");
    desk.link("pics/a-folder", "pics/real");
    desk.link("pics/broken.png", "nowhere");
    desk.link("pics/out", "outside");
    desk.link("pics/out-again", "outside");
    desk.link("pics/up", "");
    fs::hard_link(desk.path("pics/real/2.png"), desk.path("pics/second.png")).unwrap();
    let summary = desk.json("add c pics");
    assert_eq!(summary["passed_over"], json!({"link": 5, "broken_link": 1}));
    assert_eq!(desk.ids().await, ["out/3.png", "real/1.png", "real/2.png"]);
}

#[tokio::test]
async fn bins_caches_and_what_is_hidden_or_excluded_are_passed_over() {
    let desk = Desk::new(&[]);
    let system = [".Trash-1000/files", "$RECYCLE.BIN", ".thumbnails", "a/@eaDir"];
    for (seed, folder) in (0..).zip(system.iter().chain(&["a", "a/old", ".private"])) {
        desk.write(format!("pics/{folder}/1.png"), png(picture(seed)));
    }
    desk.write("pics/.local/share/Trash/files/1.png", png(picture(9)));
    fs::create_dir(desk.path("pics/.local/share/Trash/info")).unwrap();
    desk.link("pics/deleted.png", "pics/.Trash-1000/files/1.png");
    for name in ["1.MOV", "2.mp4", "1.png.xmp", "notes.txt"] {
        desk.write(format!("pics/a/{name}"), "other");
    }
    let summary = desk.run("add c pics --exclude old").ok();
    assert!(summary.contains("Skipped 2 videos, 1 sidecar, 1 other file."), "{summary}");
    assert_eq!(desk.ids().await, ["a/1.png"]);
    desk.run("add c pics --hidden").ok();
    assert_eq!(desk.json("add c pics --exclude old --prune")["pruned"], 0);
    assert_eq!(desk.ids().await, [".private/1.png", "a/1.png", "a/old/1.png"]);
    desk.run("add c pics/a/1.MOV").failed("none of these files");
}

#[tokio::test]
async fn ids_are_spelt_as_typed_whatever_the_disk_says() {
    let desk = Desk::new(&[]);
    desk.write("pics/Zu\u{308}rich/1.png", png(picture(1)));
    desk.write(OsStr::from_bytes(b"pics/caf\xe9.png"), png(picture(2)));
    desk.run("add c pics").ok();
    assert_eq!(ids(&desk.json("search c --id Zürich/1.png")), ["caf%E9.png"]);
    assert_eq!(
        ids(&desk.json(r#"search c --id caf%E9.png --filter {"folder":"Zürich"}"#)).len(),
        1
    );
    assert_eq!(counts(desk.json("add c pics --prune")), [0, 2, 0, 0]);
}

#[tokio::test]
async fn items_follow_their_files_with_their_metadata() {
    let desk = Desk::with_pictures();
    desk.run("add c pics").ok();
    for (stars, id) in (1..).zip(["a/1.png", "a/2.png", "top.png", "b/1.png"]) {
        star(&desk, id, stars).await;
    }
    desk.rename("pics/a", "pics/z");
    desk.rename("pics/top.png", "swap");
    desk.rename("pics/b/1.png", "pics/top.png");
    desk.rename("swap", "pics/b/1.png");
    desk.rename("pics", "renamed");
    let summary = desk.json("add c renamed");
    assert_eq!([&summary["moved"], &summary["stored"], &summary["gone"]], [4, 0, 0]);
    let items = desk.items().await;
    assert_eq!(items.len(), 5);
    assert_eq!(items["z/2.png"], json!({"folder": "z", "stars": 2}));
    assert_eq!(items["b/1.png"], json!({"folder": "b", "stars": 3}));
    assert_eq!(items["top.png"], json!({"folder": "renamed", "stars": 4}));
    assert_eq!(ids(&desk.json("search c renamed/top.png --radius 0")), ["top.png"]);

    // An editor keeps the original under another name.
    desk.rename("renamed/top.png", "renamed/original.png");
    desk.write("renamed/top.png", png(picture(9)));
    desk.run("add c renamed").ok();
    let items = desk.items().await;
    assert_eq!([&items["top.png"]["stars"], &items["original.png"]["stars"]], [4, 4]);
    assert_eq!(ids(&desk.json("search c renamed/top.png --radius 0")), ["top.png"]);
}

#[tokio::test]
async fn pruning_is_asked_for_and_touches_only_that_folders_items() {
    let desk = Desk::with_pictures();
    desk.write("card/x.png", png(picture(1)));
    desk.write("disk/y.png", png(picture(8)));
    desk.link("pics/disk", "disk");
    desk.run("add c pics").ok();
    desk.run("add c card").ok();
    desk.server.put_file("c/items/upload", png(picture(7))).await.expect(201);
    desk.remove("pics/a/1.png");
    desk.remove("pics/top.png");
    desk.rename("disk", "unmounted");
    for _ in 0..2 {
        let summary = desk.run("add c pics").ok();
        assert!(summary.contains("2 files have gone") && summary.contains("--prune"), "{summary}");
    }
    assert_eq!(desk.json("add c pics --prefix other/ --prune")["pruned"], 0);
    assert_eq!(desk.json("add c pics --prune")["pruned"], 2);

    desk.remove("card/x.png");
    desk.write("card/desktop.ini", "");
    desk.run("add c card --prune").failed("empty");
    desk.run("add c missing --prune").failed("missing");
    let ids = desk.ids().await;
    assert!(
        ["x.png", "upload", "disk/y.png"].iter().all(|id| ids.contains(&id.to_string())),
        "{ids:?}"
    );
    assert_eq!(ids.len(), 9);
}

#[tokio::test]
async fn a_change_on_either_side_is_noticed_after_a_run_that_found_none() {
    let desk = Desk::with_pictures();
    desk.run("add c pics").ok();
    assert_eq!(counts(desk.json("add c pics")), [0, 5, 0, 0]);
    desk.server.delete("c/items/top.png").await.expect(204);
    assert_eq!(counts(desk.json("add c pics")), [1, 4, 0, 0]);
    desk.write("pics/top.png", png(picture(9)));
    assert_eq!(counts(desk.json("add c pics")), [1, 4, 0, 0]);
    desk.run("collections drop c").ok();
    assert_eq!(counts(desk.json("add c pics")), [5, 0, 0, 0]);
    let page = desk.server.get("c/items").await.expect(200).to_string();
    assert!(!page.contains(desk.folder.path().file_name().unwrap().to_str().unwrap()));
}

#[tokio::test]
async fn items_of_the_first_version_are_taken_over_without_an_upload() {
    let desk = Desk::new(&[]);
    for (seed, path) in
        (0..).zip(["pics/1.png", "pics/a/2.png", "pics/Zu\u{308}rich.png", "pics/.Trash-0/3.png"])
    {
        desk.write(path, png(picture(seed)));
        store_as_before(&desk, &path["pics/".len()..], path).await;
    }
    desk.link("pics/link.png", "pics/1.png");
    store_as_before(&desk, "link.png", "pics/link.png").await;
    desk.write("backup/elsewhere.png", png(picture(0)));
    store_as_before(&desk, "elsewhere.png", "backup/elsewhere.png").await;
    desk.rename("pics/a", "pics/b");
    let summary = desk.json("add c pics --prune");
    assert_eq!(["stored", "unchanged", "moved", "pruned"].map(|name| &summary[name]), [0, 1, 2, 2]);
    assert_eq!(desk.ids().await, ["1.png", "Zürich.png", "b/2.png", "elsewhere.png"]);
}
