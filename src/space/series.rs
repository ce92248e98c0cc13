//! The packed form of a series: the numbers in each point (0 for plain numbers), then a run of
//! values for each axis.

use super::kernel::cloud::Points;
use super::{Descriptor, Series};
use crate::error::{Error, Result};

pub const MAX_STEPS: usize = 16_384;
pub const MAX_WIDTH: usize = 256;
/// Steps × width. With the two above, it keeps the slowest distance near a second.
pub const MAX_NUMBERS: usize = 160_000;

#[derive(Clone, Copy)]
pub struct PackedSeries<'a> {
    pub axes: &'a [f32],
    pub steps: usize,
    pub width: usize,
}

impl<'a> PackedSeries<'a> {
    pub fn new(words: &'a [u32]) -> Self {
        let (width, axes) = (words[0].max(1) as usize, bytemuck::cast_slice(&words[1..]));
        Self { axes, steps: axes.len() / width, width }
    }

    /// The steps as points of `width` numbers.
    pub fn points(self, width: usize) -> Points<'a> {
        Points { axes: self.axes, count: self.steps, scales: &[1.0; MAX_WIDTH][..width] }
    }

    /// How far apart two matched steps may be. A window widens to the difference in length.
    pub fn window(self, other: PackedSeries, window: Option<usize>) -> usize {
        window
            .unwrap_or(usize::MAX)
            .clamp(self.steps.abs_diff(other.steps), self.steps.max(other.steps))
    }
}

pub fn pack(descriptor: Descriptor) -> Result<Vec<u32>> {
    let Descriptor::Series(series) = descriptor else { return Err(descriptor.mismatch("series")) };
    let (points, plain): (Vec<&[f32]>, _) = match &series {
        Series::Numbers(numbers) => (numbers.chunks(1).collect(), true),
        Series::Points(points) => (points.iter().map(Vec::as_slice).collect(), false),
    };
    let width = points.first().map_or(0, |point| point.len());
    if width == 0 {
        return Err(invalid("a series needs at least one step, and a step at least one number"));
    }
    if width > MAX_WIDTH {
        return Err(Error::too_large(format!("a point may have {MAX_WIDTH} numbers, not {width}"))
            .at("series[0]"));
    }
    let most = MAX_STEPS.min(MAX_NUMBERS / width);
    if points.len() > most {
        let message =
            format!("a series of width {width} may have {most} steps, not {}", points.len());
        return Err(Error::too_large(message).at("series"));
    }
    for (step, point) in points.iter().enumerate() {
        if point.len() != width {
            let message = format!(
                "expected a point of {width} numbers, like the first, but got {}",
                point.len()
            );
            return Err(invalid(message).at(format!("series[{step}]")));
        }
        if let Some(axis) = point.iter().position(|value| !value.is_finite()) {
            let field =
                if plain { format!("series[{step}]") } else { format!("series[{step}][{axis}]") };
            return Err(invalid("the number does not fit a 32-bit float").at(field));
        }
    }
    let mut words = Vec::with_capacity(1 + points.len() * width);
    words.push(if plain { 0 } else { width as u32 });
    for axis in 0..width {
        words.extend(points.iter().map(|point| point[axis].to_bits()));
    }
    Ok(words)
}

pub fn unpack(words: &[u32]) -> Option<Descriptor> {
    let plain = *words.first()? == 0;
    let PackedSeries { axes, steps, width } = PackedSeries::new(words);
    let point = |step| axes[step..].iter().step_by(steps).copied().collect();
    (steps * width == axes.len()).then(|| {
        Descriptor::Series(if plain {
            Series::Numbers(axes.to_vec())
        } else {
            Series::Points((0..steps).map(point).collect())
        })
    })
}

pub fn check_comparable(known: &[u32], new: &[u32]) -> Result<()> {
    let (expected, width) = (PackedSeries::new(known).width, PackedSeries::new(new).width);
    if width == expected {
        return Ok(());
    }
    Err(invalid(format!(
        "expected {expected} numbers at each step, like the other series, but got {width}"
    )))
}

fn invalid(message: impl Into<String>) -> Error {
    Error::invalid("invalid_series", message).at("series")
}
