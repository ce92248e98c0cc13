//! The small grey picture that a match is confirmed on, and how a stored one is compressed.
//!
//! Each pixel is predicted from its neighbours, and the error is rounded to a step and written in a
//! Rice code, much as in JPEG-LS. The step is chosen so that the picture fits its room.

/// Row by row. At least 1×1.
#[derive(Clone, Debug, PartialEq)]
pub struct Grey {
    pub width: usize,
    pub height: usize,
    pub levels: Vec<u8>,
}

/// Finer steps would only keep noise.
const FINEST_STEP: u8 = 2;

impl Grey {
    /// Gives at most `room` words, provided that those have two bits for each pixel.
    pub(super) fn compress(&self, room: usize) -> Vec<u32> {
        let mut step = FINEST_STEP;
        loop {
            let words = self.compress_with(step);
            if words.len() <= room || step == u8::MAX {
                return words;
            }
            // Doubling the step saves about a bit a pixel.
            let excess = (32 * (words.len() - room)) as f32 / self.levels.len() as f32;
            step = (f32::from(step) * libm::exp2f(1.2 * excess)).ceil() as u8;
        }
    }

    fn compress_with(&self, step: u8) -> Vec<u32> {
        let mut bits = BitWriter::default();
        bits.write(step.into(), u8::BITS);
        let reciprocal = 1.0 / f32::from(step);
        predict(self.width, self.height, step, |index, guess, low_bits| {
            let error = i32::from(self.levels[index]) - guess;
            let steps = (error.abs() as f32 * reciprocal + 0.45) as i32 * error.signum();
            bits.write_rice(((steps << 1) ^ (steps >> 31)) as u32, low_bits);
            steps
        });
        bits.words
    }

    pub(super) fn step(words: &[u32]) -> u8 {
        BitReader { words, position: 0 }.read(u8::BITS) as u8
    }

    /// Any words give some picture.
    pub(super) fn decompress(width: usize, height: usize, words: &[u32]) -> Self {
        let mut bits = BitReader { words, position: 0 };
        let step = bits.read(u8::BITS) as u8;
        let levels = predict(width, height, step, |_, _, low_bits| {
            let folded = bits.read_rice(low_bits) as i32;
            (folded >> 1) ^ -(folded & 1)
        });
        Self { width, height, levels }
    }
}

/// What the writer and the reader both know of a pixel that is behind them.
#[derive(Clone, Copy)]
struct Known {
    level: i32,
    /// How many steps its guess was off.
    surprise: u32,
}

/// Builds a picture pixel by pixel. `correct` takes a pixel's index, the guess at its level and the
/// Rice parameter, and gives the steps to add to the guess.
#[inline(always)]
fn predict(
    width: usize,
    height: usize,
    step: u8,
    mut correct: impl FnMut(usize, i32, u32) -> i32,
) -> Vec<u8> {
    let mut levels = Vec::with_capacity(width * height);
    let mut row = vec![Known { level: 128, surprise: 1 }; width];
    for _ in 0..height {
        let mut left = row[0];
        let mut diagonal = row[0];
        for above in &mut row {
            let planar = left.level + above.level - diagonal.level;
            let guess = planar.clamp(left.level.min(above.level), left.level.max(above.level));
            let usual = (3 * (left.surprise + above.surprise) + 2 * diagonal.surprise) / 5;
            let steps = correct(levels.len(), guess, usual.clamp(1, 255).ilog2());
            let level = (guess + steps * i32::from(step)).clamp(0, 255);
            levels.push(level as u8);
            left = Known { level, surprise: steps.unsigned_abs() };
            diagonal = std::mem::replace(above, left);
        }
    }
    levels
}

/// A value whose high part would take this many zeros is written in full after them instead.
const ESCAPE: u32 = 10;
const FULL_BITS: u32 = 9;

#[derive(Default)]
struct BitWriter {
    words: Vec<u32>,
    position: usize,
}

impl BitWriter {
    fn write(&mut self, value: u32, count: u32) {
        let used = (self.position % 32) as u32;
        match self.words.last_mut() {
            Some(last) if used > 0 => *last |= value << used,
            _ => self.words.push(value),
        }
        if used + count > 32 {
            self.words.push(value >> (32 - used));
        }
        self.position += count as usize;
    }

    fn write_rice(&mut self, value: u32, low_bits: u32) {
        let high = value >> low_bits;
        if high < ESCAPE {
            let low = value - (high << low_bits);
            self.write((low << 1 | 1) << high, high + 1 + low_bits);
        } else {
            self.write(value << ESCAPE, ESCAPE + FULL_BITS);
        }
    }
}

struct BitReader<'a> {
    words: &'a [u32],
    position: usize,
}

impl BitReader<'_> {
    fn peek(&self) -> u32 {
        let word = |index: usize| u64::from(self.words.get(index).copied().unwrap_or(0));
        let index = self.position / 32;
        ((word(index + 1) << 32 | word(index)) >> (self.position % 32)) as u32
    }

    fn read(&mut self, count: u32) -> u32 {
        let value = self.peek() & ((1 << count) - 1);
        self.position += count as usize;
        value
    }

    fn read_rice(&mut self, low_bits: u32) -> u32 {
        let high = self.peek().trailing_zeros();
        if high < ESCAPE {
            self.position += high as usize + 1;
            high << low_bits | self.read(low_bits)
        } else {
            self.position += ESCAPE as usize;
            self.read(FULL_BITS)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_compressed_picture_fits_its_room_and_is_within_a_step() {
        let mut rng = fastrand::Rng::with_seed(1);
        for roughness in [0, 3, 20, 255] {
            let (width, height) = (rng.usize(20..70), rng.usize(20..70));
            let level = |index| ((index % width) as u8).saturating_add(rng.u8(0..=roughness));
            let grey = Grey { width, height, levels: (0..width * height).map(level).collect() };
            let room = width * height / 16;

            let words = grey.compress(room);
            assert!(words.len() <= room);
            let step = words[0] as u8;
            let restored = Grey::decompress(width, height, &words);
            assert!(restored.levels.iter().zip(&grey.levels).all(|(a, &b)| a.abs_diff(b) < step));
        }
    }
}
