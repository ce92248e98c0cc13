use super::*;
use crate::extract::picture::Orientation;
use crate::space::Descriptor;
use crate::space::sqfd::{Similarity, SqfdSettings};

const BLACK: [u8; 3] = [0; 3];
const WHITE: [u8; 3] = [255; 3];
const RED: [u8; 3] = [255, 0, 0];
const BLUE: [u8; 3] = [0, 0, 255];

fn drawn(width: usize, height: usize, pixel: impl Fn(usize, usize) -> [u8; 3]) -> Picture {
    Picture {
        width,
        height,
        rgb: (0..width * height).map(|i| pixel(i % width, i / width)).collect(),
        alpha: None,
    }
}

/// Not `fastrand`, whose sequence may change between its versions.
fn noise(seed: usize, x: usize, y: usize) -> usize {
    usize::from(blake3::hash(&[seed as u8, x as u8, y as u8]).as_bytes()[0])
}

/// A graded sky, a striped tower, a disc and speckled ground, in colours and places that depend on
/// the seed.
fn scene(seed: usize, width: usize, height: usize) -> Picture {
    let pick = |part| noise(seed, part, 255);
    drawn(width, height, |x, y| {
        let u = x * 256 / width;
        let v = y * 256 / height;
        let (part, shade) = if u.abs_diff(64 + pick(0) / 2).pow(2) + v.abs_diff(100).pow(2) < 1600 {
            (1, u / 4)
        } else if u.abs_diff(pick(1)) < 24 && v > 40 {
            (2, u / 6 % 2 * 60)
        } else if v > 120 + pick(2) / 4 {
            (3, noise(seed, x / 2, y / 2) / 4)
        } else {
            (4, (u + v) / 6)
        };
        [0, 1, 2].map(|channel| (20 + pick(part * 3 + channel) / 2 + shade) as u8)
    })
}

fn framed(picture: &Picture, [left, top, right, bottom]: [usize; 4], color: [u8; 3]) -> Picture {
    drawn(left + picture.width + right, top + picture.height + bottom, |x, y| {
        let x = x.wrapping_sub(left);
        let y = y.wrapping_sub(top);
        if x < picture.width && y < picture.height {
            picture.rgb[y * picture.width + x]
        } else {
            color
        }
    })
}

fn distance(a: &Signature, b: &Signature, axes: &[usize]) -> f64 {
    let scales = (0..7).map(|axis| if axes.contains(&axis) { SCALES[axis] } else { 0.0 }).collect();
    let mut settings = SqfdSettings {
        dims: 7,
        similarity: Similarity::Gaussian,
        alpha: ALPHA,
        scales,
        normalize: true,
    };
    let space = settings.build().unwrap();
    let [a, b] =
        [a, b].map(|signature| space.pack(Descriptor::Signature(signature.clone())).unwrap());
    space.distance(&a, &b)
}

fn apart(a: &Picture, b: &Picture) -> f64 {
    distance(&signature(a), &signature(b), &[0, 1, 2, 3, 4, 5, 6])
}

fn mean(signature: &Signature) -> [f32; 7] {
    std::array::from_fn(|axis| {
        signature.centroids.iter().zip(&signature.weights).map(|(c, w)| c[axis] * w).sum()
    })
}

#[track_caller]
fn assert_near(found: &[f32], expected: &[f32], tolerance: f32) {
    assert!(
        found.iter().zip(expected).all(|(a, b)| (a - b).abs() <= tolerance),
        "{found:?} is not {expected:?}"
    );
}

/// Stored signatures cannot be made again, so a failure here calls for a new version, not for new
/// numbers.
#[test]
fn version_1_is_pinned() {
    let golden = [
        (
            scene(1, 192, 128),
            29,
            [0.4741, 0.0971, 0.0261, 0.4662, 0.5778, 0.3296, 0.4083],
            0xc04e_afd8,
        ),
        (
            scene(2, 151, 333),
            19,
            [0.4584, 0.1748, 0.0396, 0.5699, 0.5823, 0.2322, 0.3907],
            0x748b_3b7b,
        ),
        (
            scene(3, 90, 60),
            30,
            [0.5013, 0.0303, 0.0418, 0.5463, 0.6046, 0.2594, 0.3533],
            0x5c3a_ce6f,
        ),
        (
            framed(&scene(4, 200, 120), [0, 40, 0, 40], BLACK),
            24,
            [0.5618, -0.2716, 0.3173, 0.4326, 0.5936, 0.2872, 0.3668],
            0xe873_0b91,
        ),
    ];
    for (picture, count, expected_mean, checksum) in golden {
        let signature = signature(&picture);
        let numbers = signature.weights.iter().chain(signature.centroids.iter().flatten());
        let bytes: Vec<u8> = numbers.flat_map(|number| number.to_le_bytes()).collect();
        assert_eq!(signature.weights.len(), count);
        assert_near(&mean(&signature), &expected_mean, 1e-4);
        assert_eq!(crc32fast::hash(&bytes), checksum);
    }
}

#[test]
fn every_simd_level_gives_the_same_bits() {
    for seed in 0..4 {
        let picture = scene(seed, 192, 128);
        for level in simd::available() {
            assert_eq!(
                summarise(level, &Square::new(&picture, false)),
                signature(&picture),
                "{}",
                simd::name(level)
            );
        }
    }
}

#[test]
fn any_size_gives_a_valid_signature() {
    for (width, height) in [(1, 1), (9, 4), (2, 2), (1, 300), (300, 1), (128, 128), (383, 3)] {
        let plain = [BLACK, WHITE].map(|color| drawn(width, height, |_, _| color));
        for picture in plain.iter().chain([&scene(5, width, height)]) {
            let signature = signature(picture);
            assert_near(&[signature.weights.iter().sum()], &[1.0], 1e-5);
            crate::space::signature::pack(Descriptor::Signature(signature), 7).unwrap();
        }
    }
}

#[test]
fn colours_are_lab_over_100() {
    let known = [
        (WHITE, [1.0, 0.0, 0.0]),
        (RED, [0.5324, 0.8009, 0.6720]),
        (BLUE, [0.3230, 0.7919, -1.0786]),
    ];
    for (color, lab) in known.into_iter().chain([(BLACK, [0.0; 3]), ([119; 3], [0.5003, 0.0, 0.0])])
    {
        assert_near(&palette(&[(color, 1.0)]).centroids[0], &lab, 2e-4);
        assert_near(&mean(&signature(&drawn(9, 4, |_, _| color))), &lab, 2e-4);
    }
    assert_eq!(palette(&[(RED, 3.0), (WHITE, 1.0)]).weights, [0.75, 0.25]);
}

#[test]
fn only_vivid_blues_get_a_muted_twin() {
    let count = |color| palette(&[(color, 1.0)]).weights.len();
    assert_eq!([BLUE, [0, 0, 128], [51, 51, 255]].map(count), [2; 3]);
    assert_eq!([RED, WHITE, BLACK, [0, 255, 0], [255, 0, 255], [32, 96, 192]].map(count), [1; 6]);
}

#[test]
fn busy_pictures_get_more_centroids() {
    let count = |picture: Picture| signature(&picture).weights.len();
    assert!(count(drawn(64, 64, |_, _| BLUE)) + 10 < count(scene(1, 192, 128)));
}

#[test]
fn texture_axes_mean_what_they_say() {
    let checks = |side: usize, step: u8| {
        mean(&signature(&drawn(128, 128, |x, y| {
            [100 + step * (noise(0, x / side, y / side) % 2) as u8; 3]
        })))
    };
    assert!(checks(2, 0)[5] < checks(2, 20)[5] && checks(2, 20)[5] < checks(2, 120)[5]);
    let waves = |period: usize| {
        let wave = |at: usize| (at % period).abs_diff(period / 2) * 200 / period;
        mean(&signature(&drawn(128, 128, |x, y| [(wave(x + y) + wave(x + 128 - y)) as u8; 3])))
    };
    assert!(waves(4)[6] < waves(32)[6]);
}

#[test]
fn bars_of_any_colour_change_nothing() {
    let picture = scene(6, 192, 128);
    for color in [BLACK, WHITE, BLUE] {
        for bars in [[0, 32, 0, 32], [90, 0, 90, 0], [10, 10, 10, 10]] {
            assert_eq!(
                signature(&framed(&picture, bars, color)),
                signature(&picture),
                "{bars:?} of {color:?}"
            );
        }
    }
    let nested = framed(&framed(&picture, [20, 0, 20, 0], WHITE), [0, 30, 0, 30], BLACK);
    assert_eq!(signature(&nested), signature(&picture));
}

#[test]
fn a_bar_may_hold_a_caption() {
    let picture = scene(7, 192, 128);
    let mut captioned = framed(&picture, [0, 30, 0, 0], WHITE);
    for (x, y) in (20..170).step_by(3).flat_map(|x| (8..22).map(move |y| (x, y))) {
        captioned.rgb[y * 192 + x] = BLACK;
    }
    assert_eq!(signature(&captioned).weights, signature(&picture).weights);
    assert_near(&[bars::content(&captioned)[1].place(0.0)], &[15.0 / 143.0], 1e-6);
}

#[test]
fn backgrounds_and_stripes_are_not_bars() {
    let disc = drawn(120, 90, |x, y| {
        if x.abs_diff(30).pow(2) + y.abs_diff(45).pow(2) < 400 { RED } else { WHITE }
    });
    let block =
        drawn(
            120,
            90,
            |x, y| if (10..110).contains(&x) && (10..80).contains(&y) { RED } else { WHITE },
        );
    let flag = drawn(120, 90, |_, y| if y / 30 == 1 { WHITE } else { RED });
    let sky = framed(&scene(8, 120, 60), [0, 30, 0, 0], BLUE);
    for picture in [disc, block, flag, sky] {
        assert_eq!(bars::content(&picture).map(|extent| extent.lines), [0..120, 0..90]);
    }
}

#[test]
fn copies_are_within_the_duplicate_radius_and_other_pictures_are_not() {
    for seed in 0..6 {
        let picture = scene(seed, 256, 192);
        assert!(
            apart(
                &picture,
                &drawn(256, 192, |x, y| picture.rgb[y * 256 + x].map(|value| value + 4))
            ) < DUPLICATE_RADIUS
        );
        assert!(apart(&picture, &scene(seed + 1, 256, 192)) > 2.0 * DUPLICATE_RADIUS);
    }
    assert!(apart(&drawn(8, 8, |_, _| BLUE), &drawn(8, 8, |_, _| WHITE)) > 1.0);
}

#[test]
fn shapes_of_one_colour_are_told_apart() {
    for (ink, paper) in [(BLACK, WHITE), (WHITE, BLACK)] {
        let shape = |inside: fn(usize, usize) -> bool| {
            drawn(128, 128, |x, y| if inside(x.abs_diff(64), y.abs_diff(64)) { ink } else { paper })
        };
        let circle = shape(|x, y| x * x + y * y < 1600);
        let cross = shape(|x, y| x.min(y) < 14 && x.max(y) < 52);
        assert!(apart(&circle, &cross) > 2.0 * DUPLICATE_RADIUS);
    }
}

#[test]
fn a_grey_copy_keeps_its_structure() {
    let picture = scene(9, 192, 128);
    let luma = |[r, g, b]: [u8; 3]| {
        ((299 * u32::from(r) + 587 * u32::from(g) + 114 * u32::from(b) + 500) / 1000) as u8
    };
    let grey = drawn(192, 128, |x, y| [luma(picture.rgb[y * 192 + x]); 3]);
    assert!(distance(&signature(&picture), &signature(&grey), &[0, 3, 4, 5, 6]) < DUPLICATE_RADIUS);
}

#[test]
fn a_sketch_holds_only_what_is_painted() {
    let painted = |x, y| x < 41 && y < 25;
    let mut canvas = drawn(200, 100, |x, y| if painted(x, y) { RED } else { WHITE });
    canvas.alpha =
        Some((0..200 * 100).map(|i| if painted(i % 200, i / 200) { 255 } else { 0 }).collect());
    assert_near(&mean(&sketch(&canvas)), &[0.53, 0.80, 0.67, 0.1, 0.125], 0.05);
    assert_near(&mean(&sketch(&canvas.oriented(Orientation::Rotate180)))[3..], &[0.9, 0.875], 0.05);

    canvas.alpha = Some(vec![0; 200 * 100]);
    assert_eq!(sketch(&canvas), signature(&canvas));
    assert_eq!(sketch(&scene(1, 90, 60)), signature(&scene(1, 90, 60)));
}
