//! From luma and chroma to RGB.

/// Fractional bits of the coefficients.
const SHIFT: u32 = 14;

#[derive(Clone, Copy)]
pub struct Matrix {
    black: i32,
    luma: i32,
    /// What Cb and Cr add to red, green and blue.
    chroma: [[i32; 2]; 3],
}

impl Matrix {
    pub const JPEG: Self = Self::new(0.299, 0.114, true);

    /// From the shares of red and blue in luma. Without `full_range`, luma spans 16 to 235 and
    /// chroma 16 to 240.
    pub const fn new(red: f64, blue: f64, full_range: bool) -> Self {
        let one = (1 << SHIFT) as f64;
        let black = if full_range { 0 } else { 16 };
        let luma = if full_range { one } else { one * 255. / 219. };
        let chroma = if full_range { one } else { one * 255. / 224. };
        let from_cr = 2.0 * (1.0 - red) * chroma;
        let from_cb = 2.0 * (1.0 - blue) * chroma;
        let green = [
            (from_cb * blue / (red + blue - 1.0)) as i32,
            (from_cr * red / (red + blue - 1.0)) as i32,
        ];
        Self { black, luma: luma as i32, chroma: [[0, from_cr as i32], green, [from_cb as i32, 0]] }
    }

    #[inline(always)]
    pub fn to_rgb(self, [y, cb, cr]: [u8; 3]) -> [u8; 3] {
        let luma = (i32::from(y) - self.black) * self.luma + (1 << (SHIFT - 1));
        let cb = i32::from(cb) - 128;
        let cr = i32::from(cr) - 128;
        let channel = |[from_cb, from_cr]: [i32; 2]| {
            ((luma + from_cb * cb + from_cr * cr) >> SHIFT).clamp(0, 255) as u8
        };
        [channel(self.chroma[0]), channel(self.chroma[1]), channel(self.chroma[2])]
    }

    pub fn convert(self, pixels: &mut [u8]) {
        pixels.as_chunks_mut().0.iter_mut().for_each(|pixel| *pixel = self.to_rgb(*pixel));
    }
}
