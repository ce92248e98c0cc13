//! The extractors other than the default, on generated files.

use std::f64::consts::TAU;

use image::{GrayImage, Luma, Rgb, RgbImage, imageops};
use serde_json::{Value, json};

use crate::harness::{Server, binary, ids, picture, png, shared_data};

async fn server_with(kinds: &[&str]) -> Server {
    let server = Server::start();
    for kind in kinds {
        server.put(kind, json!({"extractor": {"kind": kind}})).await.expect(201);
    }
    server
}

/// A blob with lobes, dark on light.
fn silhouette(seed: u64, side: u32, turn: f64) -> GrayImage {
    let mut random = fastrand::Rng::with_seed(seed);
    let phases = [2.0, 3.0, 5.0].map(|lobes| (lobes, random.f64() * TAU));
    GrayImage::from_fn(side, side, |x, y| {
        let [x, y] = [x, y].map(|at| f64::from(at) / f64::from(side) - 0.5);
        let wave =
            |&(lobes, phase): &(f64, f64)| libm::sin(lobes * (libm::atan2(y, x) + turn) + phase);
        Luma([if libm::hypot(x, y) < 0.28 + 0.06 * phases.iter().map(wave).sum::<f64>() {
            20
        } else {
            240
        }])
    })
}

fn wav(rate: u32, channels: u16, samples: &[i16]) -> Vec<u8> {
    let frame = 2 * u32::from(channels);
    let length = 2 * samples.len() as u32;
    let format = [16, 1 | u32::from(channels) << 16, rate, rate * frame, frame | 16 << 16]
        .map(u32::to_le_bytes);
    let samples: Vec<_> = samples.iter().flat_map(|sample| sample.to_le_bytes()).collect();
    let sizes = [36 + length, length].map(u32::to_le_bytes);
    [&b"RIFF"[..], &sizes[0], b"WAVEfmt ", format.as_flattened(), b"data", &sizes[1], &samples]
        .concat()
}

/// Half a second of three gliding tones.
fn chirps(seed: u64, rate: u32, channels: u16, gain: f64) -> Vec<u8> {
    let mut random = fastrand::Rng::with_seed(seed);
    let tones = [(); 3].map(|()| (600.0 + 2000.0 * random.f64(), 800.0 * (random.f64() - 0.5)));
    let sample = |index: u32| {
        let time = f64::from(index / u32::from(channels)) / f64::from(rate);
        let sum: f64 =
            tones.iter().map(|(pitch, glide)| libm::sin(TAU * (pitch + glide * time) * time)).sum();
        (gain * libm::sin(TAU * time) * sum) as i16
    };
    wav(rate, channels, &(0..rate / 2 * u32::from(channels)).map(sample).collect::<Vec<_>>())
}

/// Each track is a channel and its notes, as a pitch and a length in ticks.
fn midi(tracks: &[(u8, &[(u8, u8)])]) -> Vec<u8> {
    let mut file = [&b"MThd\0\0\0\x06\0\x01\0"[..], &[tracks.len() as u8, 0, 96]].concat();
    for (channel, notes) in tracks {
        let events = |&(pitch, ticks): &(u8, u8)| [0, 0x90 | channel, pitch, 80, ticks, pitch, 0];
        let events: Vec<_> = notes.iter().flat_map(events).chain([0, 0xff, 0x2f, 0]).collect();
        file.extend([&b"MTrk"[..], &(events.len() as u32).to_be_bytes(), &events].concat());
    }
    file
}

fn tune(seed: u64, length: usize, key: u8, beat: u8) -> Vec<(u8, u8)> {
    let mut random = fastrand::Rng::with_seed(seed);
    (0..length).map(|_| (key + random.u8(..13), beat * random.u8(1..4))).collect()
}

/// A file for an extractor, and an edited copy.
fn original_and_copy(kind: &str, seed: u64) -> [Vec<u8>; 2] {
    let larger = || imageops::resize(&picture(seed), 240, 180, imageops::FilterType::Nearest);
    match kind {
        "sift" | "surf" => [png(picture(seed)), png(imageops::rotate90(&larger()))],
        "shape" => {
            let mut copy = imageops::flip_horizontal(&silhouette(seed, 130, 1.0));
            imageops::invert(&mut copy);
            [png(silhouette(seed, 300, 0.0)), png(copy)]
        }
        "audio" => [chirps(seed, 8000, 1, 9000.0), chirps(seed, 44_100, 2, 1000.0)],
        "melody" => {
            let mut copy = tune(seed, 40, 65, 12);
            copy.iter_mut().step_by(10).for_each(|(pitch, _)| *pitch += 3);
            [midi(&[(0, &tune(seed, 40, 60, 24))]), midi(&[(0, &copy)])]
        }
        _ => [png(picture(seed)), png(larger())],
    }
}

fn numbers(value: &Value) -> Vec<f64> {
    match value {
        Value::Array(values) => values.iter().flat_map(numbers).collect(),
        Value::Object(fields) => ["vector", "series", "signature", "weights", "centroids"]
            .iter()
            .filter_map(|field| fields.get(*field))
            .flat_map(numbers)
            .collect(),
        _ => vec![value.as_f64().unwrap()],
    }
}

/// How many numbers the descriptor of seed 1 has, and a sum that weighs each differently.
/// Collections keep no originals, so an extractor that changes these needs a new version.
const GOLDEN: [(&str, usize, f64); 6] = [
    ("scalable_color", 256, 0.238136),
    ("color_structure", 256, 0.157819),
    ("sift", 6192, 0.149832),
    ("shape", 384, 2.341165),
    ("audio", 608, -11.451665),
    ("melody", 120, 2.779569),
];

#[tokio::test]
async fn descriptors_stay_as_released() {
    let server = server_with(&GOLDEN.map(|(kind, ..)| kind)).await;
    let mut changed = vec![];
    for (kind, count, expected) in GOLDEN {
        let [file, _] = original_and_copy(kind, 1);
        let numbers =
            numbers(&server.post_file(&format!("{kind}/extract"), file).await.expect(200));
        let mut random = fastrand::Rng::with_seed(1);
        let sum: f64 = numbers.iter().map(|number| number * (random.f64() - 0.5)).sum();
        if numbers.len() != count || (sum - expected).abs() > 1e-4 {
            changed.push((kind, numbers.len(), sum));
        }
    }
    assert!(changed.is_empty(), "{changed:?}");
}

#[tokio::test]
async fn edited_copies_find_their_originals() {
    let kinds = GOLDEN.map(|(kind, ..)| kind);
    let server = server_with(&kinds).await;
    for kind in kinds {
        let files = [0, 1, 2, 3].map(|seed| original_and_copy(kind, seed));
        for (id, [original, _]) in files.iter().enumerate() {
            server.put_file(&format!("{kind}/items/{id}"), original.clone()).await.expect(201);
        }
        for (id, [_, copy]) in files.into_iter().enumerate() {
            let answer = server.post_file(&format!("{kind}/search"), copy).await.expect(200);
            assert_eq!(ids(&answer)[0], id.to_string(), "{kind}: {answer}");
            assert_eq!(
                answer["hits"][0]["thumbnail"].is_string(),
                !matches!(kind, "audio" | "melody")
            );
        }
    }
}

#[cfg(feature = "surf")]
#[tokio::test]
async fn surf_finds_turned_copies_and_describes_thin_pictures() {
    let server = server_with(&["surf"]).await;
    let pairs: Vec<_> = (0..8).map(|seed| original_and_copy("surf", seed)).collect();
    for (id, [original, _]) in pairs.iter().enumerate() {
        server.put_file(&format!("surf/items/{id}"), original.clone()).await.expect(201);
    }
    for (width, height) in [(1, 1), (900, 2), (3, 500), (400, 13)] {
        let file = png(RgbImage::from_pixel(width, height, Rgb([200, 30, 30])));
        server.put_file(&format!("surf/items/thin{width}"), file).await.expect(201);
    }
    for (id, [_, copy]) in pairs.into_iter().enumerate() {
        let answer = server.post_file("surf/search", copy).await.expect(200);
        assert_eq!(answer["hits"][0]["id"], id.to_string());
    }
}

#[cfg(not(feature = "surf"))]
#[tokio::test]
async fn surf_says_how_to_get_it() {
    let server = Server::start();
    let refusal = server.put("c", json!({"extractor": {"kind": "surf"}})).await.expect(400);
    assert!(refusal["message"].as_str().unwrap().contains("--features surf"));
}

#[tokio::test]
async fn plain_and_thin_pictures_are_described() {
    let kinds = ["scalable_color", "color_structure", "sift"];
    let server = server_with(&kinds).await;
    for kind in kinds {
        for (width, height) in [(1, 1), (900, 2), (3, 500), (400, 13)] {
            let file = png(RgbImage::from_pixel(width, height, Rgb([200, 30, 30])));
            server.put_file(&format!("{kind}/items/{width}"), file).await.expect(201);
        }
    }
}

#[tokio::test]
async fn color_structure_tells_scattered_from_gathered() {
    let server = server_with(&["color_structure"]).await;
    for (stripe, expected) in [(2, 1.0), (96, (96.0f64 / 185.0).powf(0.75))] {
        let file = png(GrayImage::from_fn(192, 50, |x, _| {
            Luma([if x / stripe % 2 == 0 { 0 } else { 255 }])
        }));
        let bins = numbers(&server.post_file("color_structure/extract", file).await.expect(200));
        assert!(
            (bins[0] - expected).abs() < 1e-6 && (bins[31] - expected).abs() < 1e-6,
            "{bins:?}"
        );
    }
}

#[tokio::test]
async fn specks_and_holes_do_not_change_a_shape() {
    let server = server_with(&["shape"]).await;
    let mut marked = silhouette(1, 300, 0.0);
    for (x, y, grey) in [(2, 2, 20), (3, 3, 20), (299, 299, 20), (150, 150, 240), (151, 149, 240)] {
        marked.put_pixel(x, y, Luma([grey]));
    }
    let clean = server.post_file("shape/extract", png(silhouette(1, 300, 0.0))).await.expect(200);
    assert_eq!(server.post_file("shape/extract", png(marked)).await.expect(200), clean);

    let mut random = fastrand::Rng::with_seed(1);
    let noise = GrayImage::from_fn(300, 300, |_, _| Luma([random.u8(..)]));
    let dot = GrayImage::from_fn(300, 300, |x, y| Luma([if (x, y) == (9, 9) { 255 } else { 0 }]));
    for (id, odd) in [noise, dot].into_iter().enumerate() {
        server.put_file(&format!("shape/items/{id}"), png(odd)).await.expect(201);
    }
}

#[tokio::test]
async fn a_melody_is_the_top_line_without_drums() {
    let server = server_with(&["melody"]).await;
    let file = midi(&[(1, &[(40, 20), (43, 60)]), (0, &[(60, 20), (64, 60)]), (9, &[(80, 10); 8])]);
    let expected = json!({"weights": [0.25, 0.75], "centroids": [[0.125, -3.0], [0.625, 1.0]]});
    assert_eq!(server.post_file("melody/extract", file).await.expect(200)["signature"], expected);

    let long =
        server.post_file("melody/extract", midi(&[(0, &tune(1, 9000, 60, 10))])).await.expect(200);
    assert!((128..=256).contains(&numbers(&long["signature"]["weights"]).len()));
}

#[tokio::test]
async fn unsuitable_files_are_refused_with_the_cause() {
    let server = server_with(&["shape", "audio", "melody"]).await;
    let sound = chirps(1, 8000, 1, 9000.0);
    let notes = midi(&[(0, &tune(1, 40, 60, 24))]);
    let refusals = [
        ("shape", sound.clone(), 415, "pictures may be"),
        ("shape", png(GrayImage::new(50, 50)), 400, "blank"),
        ("audio", png(picture(1)), 415, "PNG picture; this collection takes audio: WAV"),
        ("audio", notes.clone(), 415, "MIDI"),
        ("audio", wav(1000, 1, &vec![1; 700_000]), 413, "600 seconds"),
        ("audio", wav(8000, 1, &[0; 800]), 400, "silent"),
        ("audio", wav(8000, 1, &[]), 400, "WAV"),
        ("audio", wav(0, 1, &[1; 800]), 400, "WAV"),
        ("audio", sound[..4000].to_vec(), 400, "cut short"),
        ("audio", b"fLaC and nothing of the kind".to_vec(), 400, "FLAC"),
        ("audio", b"ID3\x04\0\0\0\0\0\0 and no frames".to_vec(), 400, "MP3"),
        ("melody", sound, 415, "WAV; this collection takes melodies as MIDI"),
        ("melody", notes[..100].to_vec(), 400, "MIDI"),
        ("melody", midi(&[(9, &[(40, 10)])]), 400, "no notes"),
    ];
    for (kind, file, status, cause) in refusals {
        server.put_file(&format!("{kind}/items/x"), file).await.refused(status, cause);
    }
}

#[tokio::test]
async fn a_wav_is_read_whatever_lengths_its_recorder_left() {
    const FILE_LENGTH: usize = 4;
    const DATA_LENGTH: usize = 40;
    let server = server_with(&["audio"]).await;
    let clean = chirps(1, 8000, 1, 9000.0);
    let claiming = |file_length: u32, data_length: u32| {
        let mut file = clean.clone();
        file[FILE_LENGTH..][..4].copy_from_slice(&file_length.to_le_bytes());
        file[DATA_LENGTH..][..4].copy_from_slice(&data_length.to_le_bytes());
        file
    };
    let samples = clean.len() as u32 - 44;
    let long_lengths = [0, u64::from(samples), 0].map(u64::to_le_bytes);
    let rf64 = [
        b"RF64\xff\xff\xff\xffWAVEds64\x1c\0\0\0".as_slice(),
        long_lengths.as_flattened(),
        &[0; 4],
        &claiming(0, u32::MAX)[12..],
        b"LIST\x08\0\0\0INFOloud",
    ];
    let files = [
        claiming(samples + 32, samples),
        claiming(samples, samples),
        claiming(0x7fff_ffff, 0x7fff_ffff),
        claiming(u32::MAX, u32::MAX),
        claiming(36, 0),
        rf64.concat(),
    ];
    let expected = server.post_file("audio/extract", clean.clone()).await.expect(200);
    for (index, file) in files.into_iter().enumerate() {
        assert!(server.post_file("audio/extract", file).await.expect(200) == expected, "{index}");
    }
}

/// Mono frames of 192 bytes, each of which codes a few spectral lines and needs no earlier frame.
fn mp3(frames: usize) -> Vec<u8> {
    let mut random = fastrand::Rng::with_seed(1);
    let mut frame = |_| {
        // 320 bits of quadruples, at a moderate gain, in the table whose codes all have four bits.
        let granule: u128 = 320 << 47 | 170 << 30 | 1;
        let side_information = [&[0], &(granule << 59 | granule).to_be_bytes()[..]].concat();
        let lines: Vec<_> = (0..171).map(|_| random.u8(..)).collect();
        [b"\xff\xfb\x54\xc0".as_slice(), &side_information, &lines].concat()
    };
    (0..frames).flat_map(&mut frame).collect()
}

#[tokio::test]
async fn an_mp3_may_start_with_zeros_or_inside_a_frame() {
    let server = server_with(&["audio"]).await;
    let longer = mp3(30);
    let clean = &longer[192..];
    let expected = server.post_file("audio/extract", clean.to_vec()).await.expect(200);
    for file in [[&[0; 5000], clean].concat(), longer[77..].to_vec()] {
        assert!(server.post_file("audio/extract", file).await.expect(200) == expected);
    }
}

#[tokio::test]
#[ignore = "needs ../shared/data"]
async fn each_pure_colour_finds_photographs_of_its_hue() {
    let server = server_with(&["color_texture"]).await;
    let wang = shared_data("wang");
    let mut add = binary();
    add.args(["add", "color_texture"]).arg(&wang).env("LOOKALIKE_URL", &server.url);
    assert!(add.output().unwrap().status.success());
    // A pixel has a hue if each channel that the colour has is well above each that it lacks.
    for color in [[255, 0, 0], [0, 255, 0], [0, 0, 255], [255, 255, 0]] {
        let hex = format!("#{:02x}{:02x}{:02x}", color[0], color[1], color[2]);
        let query = json!({"palette": [{"color": hex}], "k": 10});
        let answer = server.post("color_texture/search", query).await.expect(200);
        let has_hue = |pixel: &&Rgb<u8>| {
            let channels =
                |lit| (0..3).filter(move |&c| (color[c] > 0) == lit).map(|c| i32::from(pixel[c]));
            channels(true).min().unwrap() - channels(false).max().unwrap() > 20
        };
        let share = |id: &str| {
            let photo = image::open(wang.join(id)).unwrap().to_rgb8();
            photo.pixels().filter(has_hue).count() as f64 / photo.pixels().len() as f64
        };
        let mean = ids(&answer).into_iter().map(share).sum::<f64>() / 10.0;
        assert!(mean > 0.33, "{hex}: only {mean:.2} of the pixels have its hue");
    }
}
