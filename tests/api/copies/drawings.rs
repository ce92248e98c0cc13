//! Small pictures of each kind.

use font8x8::{BASIC_FONTS, UnicodeFonts};
use image::codecs::gif::GifEncoder;
use image::codecs::jpeg::JpegEncoder;
use image::imageops::{self, FilterType};
use image::{DynamicImage, Frame, Rgb, RgbImage, Rgba, RgbaImage};

pub const BLACK: Rgb<u8> = Rgb([0; 3]);
pub const WHITE: Rgb<u8> = Rgb([255; 3]);

pub fn jpeg(picture: &RgbImage, quality: u8) -> Vec<u8> {
    let mut file = vec![];
    JpegEncoder::new_with_quality(&mut file, quality).encode_image(picture).unwrap();
    file
}

pub fn gif(frames: [RgbImage; 2]) -> Vec<u8> {
    let mut file = vec![];
    let frames = frames.map(|frame| Frame::new(DynamicImage::from(frame).into_rgba8()));
    GifEncoder::new_with_speed(&mut file, 30).encode_frames(frames).unwrap();
    file
}

pub fn scaled(picture: &RgbImage, percent: u32) -> RgbImage {
    let size = |length: u32| (length * percent + 50) / 100;
    DynamicImage::from(picture.clone())
        .resize_exact(size(picture.width()), size(picture.height()), FilterType::CatmullRom)
        .into()
}

pub fn with_margin(picture: &RgbImage, margin: u32, color: Rgb<u8>) -> RgbImage {
    let mut wider =
        RgbImage::from_pixel(picture.width() + 2 * margin, picture.height() + 2 * margin, color);
    imageops::replace(&mut wider, picture, margin.into(), margin.into());
    wider
}

pub fn recolored(picture: &RgbImage, change: impl Fn([f32; 3]) -> [f32; 3]) -> RgbImage {
    let mut changed = picture.clone();
    changed
        .pixels_mut()
        .for_each(|pixel| pixel.0 = change(pixel.0.map(f32::from)).map(|value| value as u8));
    changed
}

pub fn write(picture: &mut RgbImage, [left, top]: [u32; 2], text: &str, scale: u32, ink: Rgb<u8>) {
    for (place, letter) in (0..).zip(text.chars()) {
        let glyph = BASIC_FONTS.get(letter).unwrap();
        for (x, y) in itertools::iproduct!(0..8 * scale, 0..8 * scale) {
            if glyph[(y / scale) as usize] >> (x / scale) & 1 == 1 {
                picture.put_pixel(left + 8 * scale * place + x, top + y, ink);
            }
        }
    }
}

fn words(random: &mut fastrand::Rng, letters: usize) -> String {
    (0..letters).map(|_| if random.u8(..6) == 0 { ' ' } else { random.lowercase() }).collect()
}

/// Clouds of colour with detail at every scale, as a photograph has.
pub fn photograph(seed: u64) -> RgbImage {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut sums = vec![128.0; 384 * 256 * 3];
    for (cells, strength) in [(2, 0.45), (5, 0.4), (12, 0.3), (32, 0.25), (64, 0.2), (128, 0.12)] {
        let noise = RgbImage::from_fn(3 * cells, 2 * cells, |_, _| {
            let grey = random.u8(..216);
            Rgb([(); 3].map(|()| grey + random.u8(..40)))
        });
        let layer = DynamicImage::from(noise).resize_exact(384, 256, FilterType::Triangle);
        for (sum, &value) in sums.iter_mut().zip(layer.as_bytes()) {
            *sum += strength * (f32::from(value) - 128.0);
        }
    }
    let tint = [0.9, 0.75, 0.5].into_iter().cycle();
    RgbImage::from_raw(
        384,
        256,
        sums.iter().zip(tint).map(|(sum, tint)| (sum * tint) as u8).collect(),
    )
    .unwrap()
}

pub fn page(seed: u64) -> RgbImage {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut page = RgbImage::from_pixel(600, 840, WHITE);
    for top in (60..780).step_by(26) {
        let letters = random.usize(24..=30);
        write(&mut page, [60, top], &words(&mut random, letters), 2, BLACK);
    }
    page
}

/// Bills differ in the digits of their total alone.
pub fn bill(total: u32) -> RgbImage {
    let mut random = fastrand::Rng::with_seed(1);
    let mut bill = RgbImage::from_pixel(900, 1270, WHITE);
    write(&mut bill, [80, 80], "Water bill", 6, Rgb([20, 60, 140]));
    for top in (240..800).step_by(40) {
        write(&mut bill, [80, top], &words(&mut random, 40), 2, BLACK);
    }
    write(&mut bill, [560, 1000], &format!("Total {total}"), 2, BLACK);
    bill
}

pub fn slide(seed: u64) -> RgbImage {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut slide =
        RgbImage::from_fn(
            640,
            360,
            |_, y| if y < 70 { Rgb([20, 40, 110]) } else { Rgb([235, 235, 245]) },
        );
    write(&mut slide, [30, 24], &words(&mut random, 14), 3, WHITE);
    for top in [120, 160, 200] {
        write(&mut slide, [50, top], &words(&mut random, 25), 2, BLACK);
    }
    slide
}

pub fn wallpaper(word: &str) -> RgbImage {
    let mut wallpaper =
        RgbImage::from_fn(1280, 720, |x, y| Rgb([(x / 12) as u8, 40, (y / 6) as u8]));
    write(&mut wallpaper, [1000, 620], word, 2, WHITE);
    wallpaper
}

pub fn captioned(picture: &RgbImage, caption: &str) -> RgbImage {
    let mut meme = picture.clone();
    write(&mut meme, [30, 215], caption, 3, WHITE);
    meme
}

/// It points to the right, on a transparent ground.
pub fn arrow(side: u32) -> RgbaImage {
    let arrow = RgbaImage::from_fn(256, 256, |x, y| {
        let off_axis = y.abs_diff(128);
        let is_inside = (30..140).contains(&x) && off_axis < 20
            || (140..226).contains(&x) && off_axis < 226 - x;
        Rgba([0, 0, 0, if is_inside { 255 } else { 0 }])
    });
    DynamicImage::from(arrow).resize_exact(side, side, FilterType::Triangle).into()
}

/// A coloured square beside a white name, which does not show on white.
pub fn logo(name: &str) -> RgbaImage {
    let mut letters = RgbImage::new(240, 80);
    write(&mut letters, [90, 24], name, 4, WHITE);
    RgbaImage::from_fn(240, 80, |x, y| {
        let is_square = (10..70).contains(&x) && (10..70).contains(&y);
        if is_square { Rgba([200, 30, 30, 255]) } else { Rgba([255, 255, 255, letters[(x, y)][0]]) }
    })
}

pub fn sprite(seed: u64, scale: u32) -> RgbaImage {
    let mut random = fastrand::Rng::with_seed(seed);
    let palette = [[0; 4], [230, 20, 40, 255], [70, 220, 100, 255], [30, 30, 90, 255]];
    let sprite = RgbaImage::from_fn(16, 16, |_, _| Rgba(palette[random.usize(..4)]));
    RgbaImage::from_fn(16 * scale, 16 * scale, |x, y| sprite[(x / scale, y / scale)])
}
