//! From a file's colours to sRGB.

use std::num::NonZeroUsize;
use std::sync::{Arc, LazyLock};

use lru::LruCache;
use moxcms::{
    CicpProfile, ColorProfile, DataColorSpace, Layout, MatrixCoefficients, ToneReprCurve,
    TransferCharacteristics, Transform8BitExecutor, TransformOptions,
};
use parking_lot::Mutex;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Model {
    Grey,
    Rgb,
    /// Amounts of ink: zero is white.
    Cmyk,
}

impl Model {
    pub const fn channels(self) -> usize {
        match self {
            Self::Grey => 1,
            Self::Rgb => 3,
            Self::Cmyk => 4,
        }
    }
}

/// What a file says its values mean.
#[derive(Clone, Copy, Default)]
pub enum Profile<'a> {
    #[default]
    Srgb,
    Icc(&'a [u8]),
    /// Code points of ITU-T H.273.
    Cicp {
        primaries: u8,
        transfer: u8,
    },
}

impl<'a> From<Option<&'a [u8]>> for Profile<'a> {
    fn from(icc: Option<&'a [u8]>) -> Self {
        icc.map_or(Self::Srgb, Self::Icc)
    }
}

type Transform = Arc<Transform8BitExecutor>;

/// As in a browser, a profile that is malformed or made for another colour model is ignored.
pub fn to_srgb(pixels: &[u8], model: Model, profile: Profile) -> Vec<[u8; 3]> {
    if let Some(rgb) =
        transform(model, profile).and_then(|transform| apply(&transform, pixels, model))
    {
        return rgb;
    }
    match model {
        Model::Rgb => pixels.as_chunks().0.to_vec(),
        // Grey pictures often carry the RGB profile of their original.
        Model::Grey => {
            let rgb: Vec<_> = pixels.iter().map(|&grey| [grey; 3]).collect();
            to_srgb(rgb.as_flattened(), Model::Rgb, profile)
        }
        Model::Cmyk => {
            let light =
                |ink: u8, black: u8| ((u32::from(!ink) * u32::from(!black) + 127) / 255) as u8;
            pixels
                .as_chunks()
                .0
                .iter()
                .map(|&[c, m, y, k]| [c, m, y].map(|ink| light(ink, k)))
                .collect()
        }
    }
}

fn apply(transform: &Transform, pixels: &[u8], model: Model) -> Option<Vec<[u8; 3]>> {
    let mut rgb = vec![[0; 3]; pixels.len() / model.channels()];
    transform.transform(pixels, rgb.as_flattened_mut()).ok().map(|()| rgb)
}

/// Building a transform costs more than decoding a small photo, and a collection's photos share a
/// few profiles.
fn transform(model: Model, profile: Profile) -> Option<Transform> {
    type Cache = LruCache<(Model, blake3::Hash), Option<Transform>>;
    static CACHE: LazyLock<Mutex<Cache>> =
        LazyLock::new(|| Mutex::new(Cache::new(NonZeroUsize::new(16).unwrap())));

    let hash = match profile {
        Profile::Srgb => return None,
        Profile::Icc(icc) => blake3::hash(icc),
        Profile::Cicp { primaries, transfer } => {
            blake3::derive_key("cicp", &[primaries, transfer]).into()
        }
    };
    if let Some(known) = CACHE.lock().get(&(model, hash)) {
        return known.clone();
    }
    let built = build(model, profile);
    CACHE.lock().put((model, hash), built.clone());
    built
}

fn build(model: Model, profile: Profile) -> Option<Transform> {
    let source = match profile {
        Profile::Srgb => return None,
        Profile::Icc(icc) => ColorProfile::new_from_slice(icc).ok()?,
        Profile::Cicp { primaries, transfer } => from_cicp(primaries, transfer)?,
    };
    let layout = match (model, source.color_space) {
        (Model::Grey, DataColorSpace::Gray) => Layout::Gray,
        (Model::Rgb, DataColorSpace::Rgb) => Layout::Rgb,
        (Model::Cmyk, DataColorSpace::Cmyk) => Layout::Rgba,
        _ => return None,
    };
    let options = TransformOptions { allow_use_cicp_transfer: false, ..Default::default() };
    let transform = source
        .create_transform_8bit(layout, &ColorProfile::new_srgb(), Layout::Rgb, options)
        .ok()?;
    (model != Model::Rgb || !changes_nothing(&transform)).then_some(transform)
}

/// Most profiles are sRGB under some name. Skipping them gives tagged and untagged copies the same
/// pixels.
fn changes_nothing(transform: &Transform) -> bool {
    let probe: Vec<u8> = (0..6 * 6 * 6)
        .flat_map(|i| [i / 36, i / 6 % 6, i % 6].map(|step| 15 + step * 45))
        .collect();
    let close =
        |rgb: Vec<[u8; 3]>| rgb.as_flattened().iter().zip(&probe).all(|(a, b)| a.abs_diff(*b) <= 2);
    apply(transform, &probe, Model::Rgb).is_some_and(close)
}

fn from_cicp(primaries: u8, transfer: u8) -> Option<ColorProfile> {
    use TransferCharacteristics as Transfer;
    const UNSPECIFIED: u8 = 2;
    const BT709: u8 = 1;

    let transfer = match Transfer::try_from(transfer).ok()? {
        // Viewers show stills that name a video camera's curve as sRGB.
        Transfer::Unspecified
        | Transfer::Bt709
        | Transfer::Bt601
        | Transfer::Bt202010bit
        | Transfer::Bt202012bit => Transfer::Srgb,
        other => other,
    };
    let mut profile = ColorProfile::new_from_cicp(CicpProfile {
        color_primaries: if primaries == UNSPECIFIED { BT709 } else { primaries }
            .try_into()
            .ok()?,
        transfer_characteristics: transfer,
        matrix_coefficients: MatrixCoefficients::Identity,
        full_range: true,
    });
    let curve = match transfer {
        Transfer::Smpte2084 => tone_mapped(pq_nits),
        Transfer::Hlg => tone_mapped(hlg_nits),
        _ => profile.red_trc.clone()?,
    };
    for channel in [&mut profile.red_trc, &mut profile.green_trc, &mut profile.blue_trc] {
        *channel = Some(curve.clone());
    }
    Some(profile)
}

/// A high-dynamic-range curve with paper white (ITU-R BT.2408) near sRGB's white, and highlights
/// rolled off below it.
fn tone_mapped(nits: fn(f64) -> f64) -> ToneReprCurve {
    const PAPER_WHITE: f64 = 203.0;
    const KNEE: f64 = 0.75;
    let level = |code: u8| {
        let light = nits(f64::from(code) / 255.0) / PAPER_WHITE;
        let shown = if light < KNEE {
            light
        } else {
            1.0 - (1.0 - KNEE).powi(2) / (light + 1.0 - 2.0 * KNEE)
        };
        (shown * 65535.0).round() as u16
    };
    ToneReprCurve::Lut((0..=255).map(level).collect())
}

/// The PQ curve of ITU-R BT.2100.
fn pq_nits(signal: f64) -> f64 {
    let power = signal.powf(1.0 / 78.84375);
    10_000.0
        * ((power - 0.835_937_5).max(0.0) / (18.851_562_5 - 18.6875 * power)).powf(16384.0 / 2610.0)
}

/// The HLG curve of ITU-R BT.2100, on a display of 1,000 nits.
fn hlg_nits(signal: f64) -> f64 {
    let bright = (((signal - 0.559_910_73) / 0.178_832_77).exp() + 0.284_668_92) / 12.0;
    1000.0 * if signal <= 0.5 { signal * signal / 3.0 } else { bright }.powf(1.2)
}
