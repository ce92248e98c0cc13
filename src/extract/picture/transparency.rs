//! The transparency rule: flatten on white, unless the picture would vanish there; then on black.

/// A pixel shows on white if one of its channels is below this.
const NEARLY_WHITE: u8 = 232;
/// A picture vanishes if less than one part in this many of what is painted shows.
const LEAST_SHARE: u64 = 100;

pub fn flatten(rgb: &mut [[u8; 3]], alpha: &[u8]) {
    let mut painted = 0;
    let mut showing = 0;
    for (pixel, &alpha) in rgb.iter().zip(alpha) {
        painted += u64::from(alpha);
        showing += u64::from(alpha) * u64::from(pixel.iter().any(|&value| value < NEARLY_WHITE));
    }
    let background = if showing * LEAST_SHARE < painted { 0 } else { 255 };
    for (pixel, &alpha) in rgb.iter_mut().zip(alpha) {
        let alpha = u32::from(alpha);
        *pixel = pixel.map(|value| {
            ((u32::from(value) * alpha + background * (255 - alpha) + 127) / 255) as u8
        });
    }
}
