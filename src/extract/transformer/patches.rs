//! Cuts a picture into the squares that become tokens.

use super::matrix::Matrix;

/// How many patches a picture has each way.
#[derive(Clone, Copy)]
pub struct Grid {
    pub across: usize,
    pub down: usize,
}

/// How a network was shown its training pictures.
pub struct Patching {
    /// Of a patch, in pixels.
    pub side: usize,
    /// Of each channel, on a scale from 0 to 1.
    pub means: [f32; 3],
    pub deviations: [f32; 3],
}

impl Grid {
    pub fn patches(self) -> usize {
        self.across * self.down
    }
}

impl Patching {
    /// A row for each patch, with one channel after another. `pixels` must fill the grid.
    pub fn cut(&self, pixels: &[[u8; 3]], grid: Grid) -> Matrix {
        let side = self.side;
        let mut numbers = Vec::with_capacity(3 * pixels.len());
        for (band, column) in
            itertools::iproduct!(pixels.chunks_exact(grid.across * side * side), 0..grid.across)
        {
            for channel in 0..3 {
                let gain = (255.0 * self.deviations[channel]).recip();
                let mean = 255.0 * self.means[channel];
                for line in band.chunks_exact(grid.across * side) {
                    let line = line[column * side..][..side].iter();
                    numbers.extend(line.map(|pixel| (f32::from(pixel[channel]) - mean) * gain));
                }
            }
        }
        Matrix::from_rows(&numbers, 3 * side * side)
    }
}
