//! A query made of colours.

use moxcms::{Oklab, Rgb};

use super::lab::{lab, linear};

/// Photographs hold a vivid colour at about this share of its chroma.
const MUTING: f32 = 0.4;
/// A colour gets a muted twin if their hues in L*a*b* differ by more than this.
const BENT_DEGREES: f32 = 15.0;
/// Nearer to grey than this, a hue means little.
const LEAST_BLUENESS: f32 = 0.2;
/// Under half, so that a picture of the very colour is nearer than one of its twin.
const TWIN_SHARE: f32 = 0.42;

#[derive(Clone, Copy)]
pub struct Shade {
    pub lab: [f32; 3],
    /// Of the colour's weight.
    pub share: f32,
}

/// The points of L*a*b* that stand for an sRGB colour.
///
/// In L*a*b* the blues bend towards magenta as they get purer, so that pure blue is nearer to a
/// purple flower than to any sky. Such a colour shares its weight with a duller one of the hue that
/// people see in it, which Oklab keeps.
pub fn shades(color: [u8; 3]) -> Vec<Shade> {
    let color = color.map(|value| f32::from(value) / 255.0);
    let own = lab(color);
    let twin = lab(muted(color));
    if is_bent(own, twin) {
        vec![Shade { lab: own, share: 1.0 - TWIN_SHARE }, Shade { lab: twin, share: TWIN_SHARE }]
    } else {
        vec![Shade { lab: own, share: 1.0 }]
    }
}

fn muted([red, green, blue]: [f32; 3]) -> [f32; 3] {
    let Oklab { l, a, b } =
        Oklab::from_linear_rgb(Rgb::new(linear(red), linear(green), linear(blue)));
    let Rgb { r, g, b } = Oklab::new(l, a * MUTING, b * MUTING).to_linear_rgb();
    [r, g, b].map(encoded)
}

/// The inverse of [`linear`].
fn encoded(light: f32) -> f32 {
    if light > 0.003_130_8 { 1.055 * libm::powf(light, 1.0 / 2.4) - 0.055 } else { 12.92 * light }
}

fn is_bent([_, a, b]: [f32; 3], [_, twin_a, twin_b]: [f32; 3]) -> bool {
    let turn = libm::atan2f(b, a) - libm::atan2f(twin_b, twin_a);
    b < -LEAST_BLUENESS && turn.to_degrees() > BENT_DEGREES
}
