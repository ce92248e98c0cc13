//! What `clean` moves, where to, and what it leaves.

use std::fs;

use serde_json::{Value, json};

use super::library::{names, raw, smaller, tree};
use crate::cli::desk::{Desk, run};
use crate::harness::{picture, png};

/// A picture with a smaller copy, and another picture.
fn desk() -> Desk {
    let desk = Desk::new(&[]);
    desk.write("pics/best.png", png(picture(1)));
    desk.write("pics/old/café%.png", smaller(1));
    desk.write("pics/other.png", png(picture(2)));
    desk.run("add c pics").ok();
    desk
}

fn ids<'a>(report: &'a Value, list: &str) -> Vec<&'a str> {
    let entries = report[list].as_array().unwrap().iter();
    let mut ids: Vec<_> = entries.map(|entry| entry["id"].as_str().unwrap()).collect();
    ids.sort_unstable();
    ids
}

fn plan(desk: &Desk, level: &str, groups: &[[&str; 2]]) {
    let groups: Vec<_> = groups.iter().map(|ids| json!({"keep": ids[0], "ids": ids})).collect();
    desk.write("plan.json", json!({"match": level, "groups": groups}).to_string());
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_copy_is_listed_then_moved_to_the_trash_and_then_put_back() {
    let desk = desk();
    let path = "c/items/old%2Fcafé%25.png";
    desk.server.patch(path, json!({"metadata": {"stars": 5}})).await.expect(200);
    let files = tree(&desk.path("pics"));
    let items = desk.items().await;
    let listed = desk.run("clean c pics").ok();
    assert!(listed.starts_with("keep   best.png\nmove   old/café%.png  (copy"), "{listed}");
    assert!(listed.contains(&format!("{} bytes", smaller(1).len())), "{listed}");
    assert_eq!(tree(&desk.path("pics")), files);

    let trash = desk.path("home/.local/share/Trash");
    desk.write(trash.join("files/café%.png"), "thrown away earlier");
    desk.run("clean c pics --apply").ok();
    assert_eq!(names(&desk.path("pics")), ["best.png", "other.png"]);
    assert_eq!(desk.ids().await, ["best.png", "other.png"]);
    assert_eq!(fs::read(trash.join("files/café% (2).png")).unwrap(), smaller(1));
    let note = fs::read_to_string(trash.join("info/café% (2).png.trashinfo")).unwrap();
    assert!(note.starts_with("[Trash Info]\nPath=/"), "{note}");
    assert!(note.contains("/pics/old/caf%C3%A9%25.png\nDeletionDate=2"), "{note}");
    assert!(desk.run("clean c pics --apply").ok().contains("No file"));

    fs::remove_dir(desk.path("pics/old")).unwrap();
    let undone = run(desk.command("clean --undo").env_remove("LOOKALIKE_URL")).ok();
    assert!(undone.contains("Put back 1 file"), "{undone}");
    assert_eq!(tree(&desk.path("pics")), files);
    assert_eq!(desk.items().await, items);
    assert_eq!(names(&trash), ["files/café%.png"]);
    assert!(desk.run("clean --undo").ok().contains("nothing to undo"));
}

#[tokio::test]
async fn nothing_is_overwritten_on_the_way_out_or_back() {
    let mut desk = desk();
    desk.run("clean c pics --apply --to pics/../pics/spare").failed("inside");
    desk.write("spare/old/café%.png", "there first");
    desk.run("clean c pics --apply --to spare").ok();
    assert_eq!(names(&desk.path("spare")), ["old/café% (2).png", "old/café%.png"]);
    desk.write("pics/old/café%.png", "a new file");
    desk.run("clean --undo").failed("another file has its name");
    assert_eq!(fs::read(desk.path("pics/old/café%.png")).unwrap(), b"a new file");

    desk.remove("pics/old/café%.png");
    desk.server.kill();
    desk.run("clean --undo").failed("not in the collection yet");
    assert_eq!(fs::read(desk.path("pics/old/café%.png")).unwrap(), smaller(1));
    desk.server.restart();
    desk.run("clean --undo").ok();
    assert_eq!(desk.ids().await.len(), 3);
}

#[test]
fn a_file_with_something_of_its_own_is_left_and_named() {
    let desk = Desk::new(&[]);
    let companions = ["0.xmp", "1.MOV", "2.png.supplemental-metadata.json", "3.xmp", "4.xmp"];
    for (seed, companion) in (0..).zip(companions) {
        desk.write(format!("pics/best/{seed}.png"), png(picture(seed)));
        desk.write(format!("pics/small/{seed}.png"), smaller(seed));
        desk.write(format!("pics/small/{companion}"), "edits");
    }
    desk.write("pics/best/3.xmp", "other edits");
    desk.write("pics/best/4.png.xmp", "edits");
    desk.write("pics/best/5.png", png(picture(5)));
    desk.write("pics/small/5.png", smaller(5));
    desk.link("pics/album.png", "pics/small/5.png");
    desk.write("pics/best/6.png", png(picture(6)));
    desk.write("pics/small/6.png", [smaller(6), b"MotionPhoto_Data".into()].concat());
    desk.run("add c pics").ok();
    let report = desk.json("clean c pics --apply");
    assert_eq!(ids(&report, "moved"), ["small/4.png"]);
    assert_eq!(ids(&report, "left"), [0, 1, 2, 3, 5, 6].map(|seed| format!("small/{seed}.png")));
    assert!(desk.run("clean c pics").ok().contains("leave  small/1.png: it has 1.MOV beside it"));
}

#[test]
fn a_raw_file_is_spare_only_beside_an_identical_one() {
    let desk = Desk::new(&[]);
    desk.write("pics/a.dng", raw(1, 0));
    desk.write("pics/b.dng", raw(1, 0));
    desk.write("pics/c.dng", raw(1, 1));
    desk.write("pics/d.png", png(picture(1)));
    desk.write("pics/e.png", smaller(1));
    desk.write("pics/f.tif", raw(1, 2));
    assert_eq!(desk.json("add c pics")["stored"], 6);
    assert_eq!(ids(&desk.json("clean c pics"), "moved"), ["b.dng", "e.png"]);
    plan(&desk, "similar", &[["d.png", "a.dng"], ["d.png", "f.tif"]]);
    let report = desk.json("clean c pics --plan plan.json --match similar --apply");
    assert_eq!(ids(&report, "left"), ["a.dng", "f.tif"]);
}

#[test]
fn a_plan_is_checked_against_the_files_as_the_servers_groups_are() {
    let desk = desk();
    let small = "old/café%.png";
    desk.run("clean c pics --match edited --apply").failed("--plan");
    desk.write("secret.png", png(picture(1)));
    for groups in [
        &[["best.png", "other.png"]][..],
        &[["best.png", "../secret.png"]],
        &[["missing.png", small]],
        &[["best.png", small], [small, "best.png"]],
    ] {
        plan(&desk, "edited", groups);
        let report = desk.json("clean c pics --plan plan.json --apply");
        assert!(ids(&report, "moved").is_empty() && !ids(&report, "left").is_empty(), "{report}");
    }
    plan(&desk, "similar", &[["best.png", "other.png"]]);
    desk.run("clean c pics --plan plan.json --apply").failed("--match similar");
    assert_eq!(
        ids(&desk.json("clean c pics --plan plan.json --match similar"), "moved"),
        ["other.png"]
    );

    desk.write("plan.json", desk.run("duplicates c --match edited --json").ok());
    assert_eq!(ids(&desk.json("clean c pics --plan plan.json"), "moved"), [small]);
    assert!(ids(&desk.json("clean c pics --plan plan.json --match identical"), "moved").is_empty());
    plan(&desk, "copy", &[[small, "best.png"]]);
    desk.run("clean c pics --plan plan.json --apply").ok();
    assert_eq!(names(&desk.path("pics")), [small, "other.png"]);
}

#[test]
fn only_the_named_folder_is_cleaned_and_it_keeps_each_picture() {
    let desk = desk();
    desk.write("card/a.png", smaller(2));
    desk.write("card/b.png", smaller(2));
    desk.write("card/c.png", smaller(1));
    desk.link("card/favourite.png", "card/b.png");
    desk.run("add c card --prefix card/").ok();
    desk.run("clean c card --apply").ok();
    assert_eq!(names(&desk.path("card")), ["b.png", "c.png", "favourite.png"]);
    assert_eq!(names(&desk.path("pics")).len(), 3);
    desk.run("clean c pics/old").failed("the folder that was given to `add`");
}
