//! Each kind of lookalike, copy and edit gets its level.

use image::imageops::{self, FilterType};
use image::{DynamicImage, ImageBuffer, Luma, RgbImage};
use lookalike::copies::{Match, compare_files};
use serde_json::json;

use super::drawings::*;
use super::{duplicates, groups, level, server_with};
use crate::harness::{png, shared_data};

fn numbered(kind: &str, files: impl IntoIterator<Item = Vec<u8>>) -> Vec<(String, Vec<u8>)> {
    files.into_iter().enumerate().map(|(number, file)| (format!("{kind}-{number}"), file)).collect()
}

fn cropped(picture: &RgbImage, [left, top, width, height]: [u32; 4]) -> RgbImage {
    imageops::crop_imm(picture, left, top, width, height).to_image()
}

#[tokio::test]
async fn lookalikes_are_no_copies_and_unrelated_ones_no_edits() {
    let photo = photograph(1);
    let dark = |seed| jpeg(&recolored(&photograph(seed), |rgb| rgb.map(|value| value / 12.0)), 90);
    let twelve_bit = |seed| {
        let scan = photograph(seed);
        png(ImageBuffer::from_fn(384, 256, |x, y| Luma([u16::from(scan[(x, y)][0]) * 16])))
    };
    let animation =
        |seed| gif([scaled(&slide(9), 30), cropped(&photograph(seed), [0, 0, 192, 108])]);
    let unrelated = [
        numbered("page", [1, 2].map(|seed| png(page(seed)))),
        numbered("slide", [1, 2, 3].map(|seed| png(slide(seed)))),
        numbered("dark", [2, 3].map(dark)),
        numbered("scan", [4, 5].map(twelve_bit)),
        numbered("animation", [6, 7].map(animation)),
        numbered(
            "arrow",
            [arrow(96), imageops::rotate180(&arrow(96)), imageops::rotate90(&arrow(96))].map(png),
        ),
        numbered("sprite", [1, 2].map(|seed| png(sprite(seed, 1)))),
    ];
    let related = [
        numbered("bill", [135, 185, 186].map(|total| png(bill(total)))),
        numbered(
            "meme",
            ["ONE DOES NOT", "ONE DOES NOW"].map(|text| jpeg(&captioned(&photo, text), 90)),
        ),
        numbered("burst", [0, 3, 6].map(|left| jpeg(&cropped(&photo, [left, 0, 370, 256]), 90))),
        numbered("wallpaper", ["calm", "call"].map(|word| png(wallpaper(word)))),
        numbered("logo", ["ACME", "APEX"].map(|name| png(logo(name)))),
    ];
    let server = server_with([unrelated.concat(), related.concat()].concat()).await;
    assert_eq!(groups(&duplicates(&server, json!({})).await), json!([]));
    for family in &unrelated {
        let found = level(&server, &family[0].0, &family[1].0).await;
        assert!(found.is_null() || found == "similar", "{}: {found}", family[0].0);
    }
    for family in unrelated.iter().chain(&related) {
        let found = compare_files(&family[0].1, &family[1].1).unwrap();
        assert!(found.is_none_or(|found| found > Match::Copy), "{}: {found:?}", family[0].0);
    }
}

#[tokio::test]
async fn copies_are_grouped_around_their_original() {
    let original = jpeg(&photograph(1), 80);
    let photo = image::load_from_memory(&original).unwrap().into_rgb8();
    let families = [
        numbered("arrow", [png(arrow(64)), png(arrow(256))]),
        numbered(
            "bill",
            [
                jpeg(&scaled(&bill(135), 60), 80),
                jpeg(&imageops::rotate90(&bill(135)), 85),
                png(bill(135)),
            ],
        ),
        numbered(
            "page",
            [jpeg(&scaled(&page(1), 75), 80), png(with_margin(&page(1), 50, WHITE)), png(page(1))],
        ),
        numbered(
            "photo",
            [
                jpeg(&photo, 45),
                jpeg(&photo, 97),
                png(photo.clone()),
                jpeg(&scaled(&photo, 26), 85),
                jpeg(&scaled(&photo, 200), 92),
                jpeg(&imageops::rotate90(&photo), 95),
                jpeg(&imageops::flip_horizontal(&photo), 70),
                jpeg(&with_margin(&photo, 40, BLACK), 90),
                original,
            ],
        ),
        numbered("sprite", [png(sprite(1, 8)), png(sprite(1, 1))]),
    ];
    let others =
        [("other-bill".to_owned(), png(bill(185))), ("other-page".to_owned(), png(page(2)))];
    let server = server_with(families.concat().into_iter().chain(others)).await;
    let answer = duplicates(&server, json!({})).await;
    let ids = families.each_ref().map(|family| family.iter().map(|(id, _)| id).collect::<Vec<_>>());
    assert_eq!(groups(&answer), json!(ids));
    for (group, family) in answer["groups"].as_array().unwrap().iter().zip(&families) {
        let (original, original_file) = family.last().unwrap();
        assert_eq!(group["keep"], *original);
        let pairs = group["pairs"].as_array().unwrap();
        assert!(
            pairs.iter().all(|pair| pair["a"] == *original && pair["match"] == "copy"),
            "{group}"
        );
        assert_eq!(
            compare_files(original_file, &family[0].1).unwrap(),
            Some(Match::Copy),
            "{original}"
        );
    }
}

#[tokio::test]
async fn each_kind_of_edit_is_an_edit_and_no_copy() {
    let edits: [fn(&RgbImage) -> RgbImage; 7] = [
        |photo| recolored(photo, |[red, green, blue]| [red * 1.15, green, blue * 0.8]),
        |photo| recolored(photo, |rgb| rgb.map(|value| value * 1.4 - 30.0)),
        |photo| DynamicImage::from(photo.clone()).grayscale().into(),
        |photo| DynamicImage::from(photo.clone()).blur(3.0).into(),
        |photo| {
            DynamicImage::from(photo.clone()).resize_exact(300, 256, FilterType::Triangle).into()
        },
        |photo| cropped(photo, [90, 20, 280, 190]),
        |photo| captioned(photo, "ONE DOES NOT"),
    ];
    let pair = |(seed, edit): (u64, fn(&RgbImage) -> RgbImage)| {
        let photo = photograph(seed);
        numbered(&seed.to_string(), [jpeg(&edit(&photo), 85), jpeg(&photo, 92)])
    };
    let server = server_with((0..).zip(edits).flat_map(pair)).await;
    assert_eq!(groups(&duplicates(&server, json!({})).await), json!([]));
    let answer = duplicates(&server, json!({"match": "edited"})).await;
    let expected: Vec<_> =
        (0..edits.len()).map(|seed| [format!("{seed}-0"), format!("{seed}-1")]).collect();
    assert_eq!(groups(&answer), json!(expected));
    for (group, [edit, original]) in answer["groups"].as_array().unwrap().iter().zip(&expected) {
        assert_eq!(group["pairs"][0]["match"], "edited");
        assert_eq!(group["keep"], *original);
        let hits =
            server.post("c/search", json!({"id": edit, "match": "edited"})).await.expect(200);
        assert_eq!(crate::harness::ids(&hits), [original]);
    }
}

#[tokio::test]
async fn copies_are_found_among_many_bills_on_one_template() {
    let bills = (100..140).map(|total| (total.to_string(), png(bill(total))));
    let copies =
        [108, 133].map(|total| (format!("{total}-small"), jpeg(&scaled(&bill(total), 70), 85)));
    let server = server_with(bills.chain(copies)).await;
    let expected = json!([["108", "108-small"], ["133", "133-small"]]);
    assert_eq!(groups(&duplicates(&server, json!({})).await), expected);
}

#[tokio::test]
async fn print_that_is_too_small_to_read_is_undecided() {
    let server =
        server_with([("bill", png(bill(135))), ("tiny", jpeg(&scaled(&bill(135), 22), 90))]).await;
    let answer = duplicates(&server, json!({})).await;
    assert_eq!(groups(&answer), json!([]));
    assert_eq!(answer["undecided"], 1);
}

#[tokio::test]
#[ignore = "needs ../shared/data"]
async fn the_reported_pairs_get_their_levels() {
    let mut files = vec![];
    for folder in ["copy", "different", "edited"] {
        for entry in std::fs::read_dir(shared_data("reports").join(folder)).unwrap() {
            let path = entry.unwrap().path();
            let stem = path.file_stem().unwrap().to_str().unwrap();
            files.push((format!("{folder}-{stem}"), std::fs::read(&path).unwrap()));
        }
    }
    let pairs: Vec<_> =
        files.iter().filter_map(|(id, _)| Some(id.strip_suffix("-a")?.to_owned())).collect();
    assert_eq!(pairs.len(), 17);
    let server = server_with(files).await;
    for pair in pairs {
        let found = level(&server, &format!("{pair}-a"), &format!("{pair}-b")).await;
        let is_right = match pair.split_once('-').unwrap() {
            ("different", "caption" | "bill") => found != "copy" && found != "identical",
            ("different", _) => found.is_null() || found == "similar",
            (expected, _) => found == expected,
        };
        assert!(is_right, "{pair}: {found}");
    }
}
