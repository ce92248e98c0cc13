//! The Audio Spectrum Envelope: every 10 ms, the power in quarter-octave bands.
//!
//! Windows are set in seconds and bands in hertz, so any rate gives the same frames without being
//! resampled.

use std::f64::consts::PI;

use symphonia::core::dsp::complex::Complex;
use symphonia::core::dsp::fft::Fft;

/// From 125 to 3,364 Hz, which even a telephone carries.
pub const BANDS: usize = 19;
const LOWEST_HZ: f64 = 125.0;
const BANDS_PER_OCTAVE: f64 = 4.0;
const FRAMES_PER_SECOND: usize = 100;
const WINDOW_SECONDS: f64 = 0.032;

pub type Frame = [f32; BANDS];

pub struct Envelope {
    rate: usize,
    window: Vec<f32>,
    /// For each band, the bins that overlap it and the share of each that does.
    bands: [Vec<(usize, f32)>; BANDS],
    fft: Fft,
    spectrum: Vec<Complex<f32>>,
    /// The samples that frames still need, and how many came before them.
    pending: Vec<f32>,
    dropped: usize,
    frames: Vec<Frame>,
}

impl Envelope {
    pub fn new(rate: u32) -> Self {
        let length = (f64::from(rate) * WINDOW_SECONDS).round();
        let hann = |sample| libm::sin(PI * (sample as f64 + 0.5) / length) as f32;
        let window: Vec<_> = (0..length as usize).map(hann).map(|sine| sine * sine).collect();
        let size = window.len().next_power_of_two();
        let edge = |band: usize| {
            LOWEST_HZ * libm::exp2(band as f64 / BANDS_PER_OCTAVE) * size as f64 / f64::from(rate)
        };
        let bands = std::array::from_fn(|band| {
            let low = edge(band) + 0.5;
            let high = edge(band + 1) + 0.5;
            let share = |bin: usize| (high.min(bin as f64 + 1.0) - low.max(bin as f64)) as f32;
            (low as usize..=(high as usize).min(size / 2)).map(|bin| (bin, share(bin))).collect()
        });
        // The first window is centred on the first sample.
        let (pending, spectrum) = (vec![0.0; window.len() / 2], vec![Complex::default(); size]);
        Self {
            rate: rate as usize,
            window,
            bands,
            fft: Fft::new(size),
            spectrum,
            pending,
            dropped: 0,
            frames: vec![],
        }
    }

    pub fn push(&mut self, samples: &[f32]) {
        self.pending.extend_from_slice(samples);
        while self.start(1) + self.window.len() <= self.pending.len() {
            self.add_two_frames();
        }
        let spent = self.start(0);
        self.pending.drain(..spent);
        self.dropped += spent;
    }

    pub fn finish(mut self) -> Vec<Frame> {
        self.push(&vec![0.0; 2 * self.window.len()]);
        self.frames
    }

    /// Where in `pending` a frame to come starts.
    fn start(&self, ahead: usize) -> usize {
        (self.frames.len() + ahead) * self.rate / FRAMES_PER_SECOND - self.dropped
    }

    /// One transform serves two frames, as its real and its imaginary input.
    fn add_two_frames(&mut self) {
        let pairs = self.pending[self.start(0)..].iter().zip(&self.pending[self.start(1)..]);
        for ((slot, weight), (&first, &second)) in
            self.spectrum.iter_mut().zip(&self.window).zip(pairs)
        {
            *slot = Complex::new(first, second) * weight;
        }
        self.spectrum[self.window.len()..].fill(Complex::default());
        self.fft.fft_inplace(&mut self.spectrum);
        for sign in [1.0, -1.0] {
            let power = |bin: usize| {
                (self.spectrum[bin] + self.spectrum[self.spectrum.len() - bin].conj() * sign)
                    .norm_sqr()
            };
            self.frames.push(
                self.bands
                    .each_ref()
                    .map(|bins| bins.iter().map(|&(bin, share)| power(bin) * share).sum()),
            );
        }
    }
}
