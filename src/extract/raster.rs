//! The views of a picture's pixels that several extractors take.

use super::picture::Picture;

/// The picture with its longer side brought to `side`, so that copies of any size look alike.
pub fn fitted(picture: &Picture, side: usize) -> Picture {
    let longer = picture.width.max(picture.height);
    let fit = |length: usize| (length * side + longer / 2) / longer;
    picture.resized(fit(picture.width), fit(picture.height))
}

/// BT.601 luma in 256ths of a level.
pub fn luma([red, green, blue]: [u8; 3]) -> u16 {
    77 * u16::from(red) + 150 * u16::from(green) + 29 * u16::from(blue)
}

/// A colour as HSV and HMMD see it.
pub struct Hexcone {
    /// In sixteenths of a turn from red, rounded down. It is 0 for grey.
    pub hue: u32,
    pub max: u32,
    pub min: u32,
}

impl Hexcone {
    #[inline]
    pub fn new(color: [u8; 3]) -> Self {
        let [red, green, blue] = color.map(u32::from);
        let (max, min) = (red.max(green).max(blue), red.min(green).min(blue));
        let sixth = max - min;
        let angle = if max == red {
            6 * sixth + green - blue
        } else if max == green {
            2 * sixth + blue - red
        } else {
            4 * sixth + red - green
        };
        // The quotient is exact or far from a whole number, and floats divide in SIMD.
        let hue = ((16 * angle) as f32 / (6 * sixth).max(1) as f32) as u32 % 16;
        Self { hue, max, min }
    }
}
