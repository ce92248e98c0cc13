//! JPEG's shortcuts against the full picture.

use image::ImageFormat;
use jpeg_encoder::{ColorType, SamplingFactor};
use lookalike::extract::picture::decode;

use crate::samples::{assert_close, jpeg, saved, scene};

#[test]
fn every_reduction_matches_the_reduced_original() {
    let scene = scene(512, 384);
    let png = saved(scene.clone(), ImageFormat::Png);
    for sampling in [SamplingFactor::R_4_4_4, SamplingFactor::R_4_2_2, SamplingFactor::R_4_2_0] {
        for (progressive, restart_interval) in [(false, 0), (false, 5), (true, 0), (true, 5)] {
            let file = jpeg(&scene, scene.dimensions(), ColorType::Rgb, |encoder| {
                encoder.set_sampling_factor(sampling);
                encoder.set_progressive(progressive);
                encoder.set_restart_interval(restart_interval);
            });
            for side in [10, 32, 50, 128, 200, 512] {
                let picture = decode(&file, side).unwrap();
                assert!((side..2 * side).contains(&picture.width));
                assert_close(
                    &picture,
                    &decode(&png, side).unwrap(),
                    2.5,
                    (sampling, progressive, restart_interval, side),
                );
            }
        }
    }
}

#[test]
fn harmless_flaws_are_overlooked() {
    let file = saved(scene(200, 120), ImageFormat::Jpeg);
    let first_segment_end = 4 + usize::from(file[5]);
    let flawed = [
        (
            "stray bytes between headers",
            [&file[..first_segment_end], b"\0\0\0\0\0\0", &file[first_segment_end..]].concat(),
        ),
        ("a video after the end", [&file, b"\0\0\0\x18ftypmp42\xff\xda\xff".as_slice()].concat()),
        ("no end marker", file[..file.len() - 2].to_vec()),
    ];
    for side in [25, 200] {
        for (flaw, bytes) in &flawed {
            assert!(decode(bytes, side).expect(flaw) == decode(&file, side).unwrap(), "{flaw}");
        }
    }
}
