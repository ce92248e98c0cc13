//! Finding a picture from a part of it.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use font8x8::{BASIC_FONTS, UnicodeFonts};
use image::imageops::{self, FilterType};
use image::{Rgb, RgbImage};
use serde_json::{Value, json};

use crate::harness::{Server, binary, ids, png, shared_data};

const WIDTH: u32 = 300;
const HEIGHT: u32 = 200;
const WHOLE: [f64; 4] = [0.0, 0.0, 1.0, 1.0];
const WHITE: Rgb<u8> = Rgb([255; 3]);

/// Random colour at several scales, which has texture everywhere as a photograph does.
fn scene(seed: u64) -> RgbImage {
    let mut random = fastrand::Rng::with_seed(seed);
    let layers = [6, 15, 45].map(|across| {
        let color = |_, _| Rgb([(); 3].map(|()| random.u8(..85)));
        let coarse = RgbImage::from_fn(across, across * HEIGHT / WIDTH, color);
        imageops::resize(&coarse, WIDTH, HEIGHT, FilterType::Triangle)
    });
    RgbImage::from_fn(WIDTH, HEIGHT, |x, y| {
        Rgb([0, 1, 2].map(|channel| layers.iter().map(|layer| layer[(x, y)][channel]).sum()))
    })
}

/// Lines of random letters, 16 pixels high.
fn page(seed: u64) -> RgbImage {
    let mut random = fastrand::Rng::with_seed(seed);
    let letters = [(); 32 * 20].map(|()| BASIC_FONTS.get(random.lowercase()).unwrap());
    RgbImage::from_fn(512, 480, |x, y| {
        let rows = letters[(y / 24 * 32 + x / 16) as usize];
        let is_ink =
            rows.get((y % 24 / 2) as usize).is_some_and(|row| row >> (x % 16 / 2) & 1 == 1);
        if is_ink { Rgb([20; 3]) } else { WHITE }
    })
}

fn screenshot(text: u64, picture: u64) -> RgbImage {
    let mut page = page(text);
    imageops::replace(&mut page, &scene(picture), 128, 120);
    page
}

const IN_SCREENSHOT: [f64; 4] = [0.25, 0.25, 0.836, 0.667];

fn quarter(seed: u64) -> RgbImage {
    imageops::crop_imm(&scene(seed), 120, 20, 150, 100).to_image()
}

const QUARTER: [f64; 4] = [0.4, 0.1, 0.9, 0.6];

fn item(id: &str, picture: RgbImage, metadata: Value) -> Value {
    json!({"id": id, "file": STANDARD.encode(png(picture)), "metadata": metadata})
}

fn settings() -> Value {
    json!({"extractor": {"kind": "keypoints"}})
}

/// The collection `parts`, with the scenes from 0 to 11.
async fn server() -> Server {
    let server = Server::start();
    let items: Vec<_> = (0..12).map(|n| item(&n.to_string(), scene(n), json!({"n": n}))).collect();
    server.fill("parts", settings(), &items).await;
    server
}

async fn search(server: &Server, picture: RgbImage) -> Value {
    search_with(server, picture, json!({})).await
}

async fn search_with(server: &Server, picture: RgbImage, mut query: Value) -> Value {
    query["file"] = STANDARD.encode(png(picture)).into();
    server.post("parts/search", query).await.expect(200)
}

#[track_caller]
fn assert_region(hit: &Value, query: [f64; 4], item: [f64; 4]) {
    for (picture, expected) in [("query", query), ("item", item)] {
        let found: [f64; 4] = serde_json::from_value(hit["region"][picture].clone()).unwrap();
        let is_near = found.iter().zip(expected).all(|(a, b)| (a - b).abs() < 0.04);
        assert!(is_near, "{hit} is not at {expected:?} in the {picture}");
    }
}

#[tokio::test]
async fn a_crop_finds_its_original_and_says_where() {
    let server = server().await;
    let mut recoloured = imageops::flip_horizontal(&quarter(3));
    recoloured.pixels_mut().for_each(|Rgb(color)| *color = color.map(|level| 90 + level / 2));
    let enlarged = imageops::resize(&quarter(3), 600, 400, FilterType::Triangle);

    for query in [quarter(3), imageops::rotate90(&quarter(3)), recoloured, enlarged] {
        let answer = search(&server, query).await;
        assert_eq!(ids(&answer), ["3"]);
        assert_region(&answer["hits"][0], WHOLE, QUARTER);
    }
}

#[tokio::test]
async fn a_screenshot_and_its_picture_find_each_other() {
    let server = server().await;
    let answer = search(&server, screenshot(1, 5)).await;
    assert_eq!(ids(&answer), ["5"]);
    assert_region(&answer["hits"][0], IN_SCREENSHOT, WHOLE);

    server.put_file("parts/items/shot", png(screenshot(1, 50))).await.expect(201);
    let answer = search(&server, scene(50)).await;
    assert_eq!(ids(&answer), ["shot"]);
    assert_region(&answer["hits"][0], WHOLE, IN_SCREENSHOT);
}

#[tokio::test]
async fn a_collage_finds_each_source_up_to_its_seams() {
    let server = server().await;
    let mut collage = RgbImage::new(400, 400);
    for (seed, x, y) in [(1, 0, 0), (2, 200, 0), (3, 0, 200), (4, 200, 200)] {
        let middle = imageops::crop_imm(&scene(seed), 50, 0, 200, 200).to_image();
        imageops::replace(&mut collage, &middle, x, y);
    }
    let answer = search(&server, collage).await;
    let mut found = ids(&answer);
    let second = found.iter().position(|&id| id == "2").unwrap();
    assert_region(&answer["hits"][second], [0.5, 0.0, 1.0, 0.5], [0.167, 0.0, 0.833, 1.0]);
    found.sort_unstable();
    assert_eq!(found, ["1", "2", "3", "4"]);
}

#[tokio::test]
async fn what_is_not_stored_has_no_hits_though_its_lettering_is() {
    let server = server().await;
    server.put_file("parts/items/page", png(page(1))).await.expect(201);
    server.put_file("parts/items/shot", png(screenshot(2, 50))).await.expect(201);

    let plain = RgbImage::from_pixel(WIDTH, HEIGHT, WHITE);
    for query in [scene(60), quarter(60), page(3), screenshot(2, 60), plain] {
        for strategy in ["index", "scan"] {
            let answer = search_with(&server, query.clone(), json!({"strategy": strategy})).await;
            assert_eq!(answer["hits"], json!([]));
        }
    }
}

#[tokio::test]
async fn a_stored_item_is_a_query_in_both_directions() {
    let server = server().await;
    server.put_file("parts/items/crop", png(quarter(7))).await.expect(201);

    let answer = server.post("parts/search", json!({"id": "crop"})).await.expect(200);
    assert_eq!(ids(&answer), ["7"]);
    assert_region(&answer["hits"][0], WHOLE, QUARTER);
    let answer = server.post("parts/search", json!({"id": "7"})).await.expect(200);
    assert_eq!(ids(&answer), ["crop"]);
    assert_region(&answer["hits"][0], QUARTER, WHOLE);
}

#[tokio::test]
async fn filters_groups_and_removals_hold_among_many_copies() {
    let mut server = server().await;
    let copy =
        |n: u64| item(&format!("copy-{n:02}"), scene(3), json!({"n": 100 + n, "shop": n / 39}));
    server.post("parts/items", (0..40).map(copy).collect()).await.expect(200);

    let all = search_with(&server, quarter(3), json!({"k": 100})).await;
    assert_eq!(ids(&all).len(), 41);
    let scanned = search_with(&server, quarter(3), json!({"k": 100, "strategy": "scan"})).await;
    assert_eq!(all["hits"], scanned["hits"]);
    let filtered = search_with(&server, quarter(3), json!({"filter": {"n": 137}})).await;
    assert_eq!(ids(&filtered), ["copy-37"]);
    let query = json!({"k": 2, "group_by": "shop", "filter": {"n": {"$gte": 100}}});
    assert_eq!(ids(&search_with(&server, quarter(3), query).await), ["copy-00", "copy-39"]);

    server.post("parts/items/delete", json!({"filter": {"n": {"$gte": 101}}})).await.expect(200);
    server.put_file("parts/items/3", png(scene(70))).await.expect(200);
    server.restart();
    assert_eq!(ids(&search(&server, quarter(3)).await), ["copy-00"]);
    assert_eq!(ids(&search(&server, quarter(70)).await), ["3"]);
}

#[tokio::test]
async fn a_descriptor_can_be_stored_again_but_not_when_damaged() {
    let server = server().await;
    let stored = server.get("parts/items/3").await.expect(200)["keypoints"].clone();
    let bytes = STANDARD.decode(stored.as_str().unwrap()).unwrap();
    assert!(bytes.len() <= 2924, "{} bytes", bytes.len());

    server.put("parts/items/again", json!({"keypoints": stored})).await.expect(201);
    assert_eq!(ids(&search(&server, quarter(3)).await), ["3", "again"]);
    let cut_short = json!({"keypoints": STANDARD.encode(&bytes[..400])});
    server.put("parts/items/short", cut_short).await.refused(400, "cut short");
    server.put("parts/items/words", json!({"keypoints": "?"})).await.refused(400, "base64");
    server.put("parts/items/vector", json!({"vector": [1]})).await.refused(400, "keypoints");
}

#[tokio::test]
async fn thin_and_tiny_pictures_are_stored_and_asked_for() {
    let server = server().await;
    for (width, height) in [(1, 1), (9000, 1), (2, 5000), (400, 13), (7, 7)] {
        let picture = imageops::resize(&scene(80), width, height, FilterType::Nearest);
        server.put_file(&format!("parts/items/{width}x"), png(picture.clone())).await.expect(201);
        assert!(ids(&search(&server, picture).await).iter().all(|id| id.ends_with('x')));
    }
}

#[tokio::test]
async fn descriptors_and_distances_have_the_same_bits_on_every_cpu() {
    let mut answers = vec![];
    for level in ["widest", "avx2", "sse4.2", "baseline"] {
        let mut command = binary();
        command.env("LOOKALIKE_SIMD", level);
        let server = Server::launch(command, tempfile::tempdir().unwrap().into(), vec![]);
        server.fill("parts", settings(), &[item("3", scene(3), json!({}))]).await;
        let stored = server.get("parts/items/3").await.expect(200);
        let digest = blake3::hash(stored["keypoints"].as_str().unwrap().as_bytes());
        assert_eq!(
            &digest.to_hex()[..16],
            "63c700780d8e2ebe",
            "version 1 has changed under {level}"
        );
        answers.push(search(&server, quarter(3)).await["hits"].take());
    }
    assert!(answers.iter().all(|hits| *hits == answers[0]), "{answers:?}");
}

#[tokio::test]
#[ignore = "needs ../shared/data"]
async fn quarters_of_photographs_find_them_and_nothing_else() {
    let photograph = |n: u32| {
        let folders = std::fs::read_dir(shared_data("wang")).unwrap();
        let mut paths = folders.map(|folder| folder.unwrap().path().join(format!("{n}.jpg")));
        image::open(paths.find(|path| path.exists()).unwrap()).unwrap().into_rgb8()
    };
    let middle = |picture: RgbImage| {
        let (width, height) = picture.dimensions();
        imageops::crop_imm(&picture, width / 3, height / 4, width / 2, height / 2).to_image()
    };
    let server = Server::start();
    let stored = (0..1000).step_by(20);
    let items: Vec<_> =
        stored.clone().map(|n| item(&n.to_string(), photograph(n), json!({}))).collect();
    server.fill("parts", settings(), &items).await;

    for n in stored {
        assert_eq!(ids(&search(&server, middle(photograph(n))).await), [n.to_string()]);
        assert_eq!(search(&server, middle(photograph(n + 10))).await["hits"], json!([]));
    }
}
