//! One plane laid over another.

use super::fit::Fit;
use super::plane::{Plane, Rect, Span, WHOLE};

/// Views are smoothed by this many pixels of the coarser plane, which hides how each was resized.
const BLUR: f32 = 0.9;
const LEAST_BLUR: f32 = 0.65;
/// A view of a larger plane takes one pixel for this many, since smoothing leaves no more to see.
const SPARSE_PITCH: f32 = 1.3;
const DENSE_PIXELS: f32 = 100.0;
/// Where one plane ends inside the other, smoothing mixes in this many pixels of the other's
/// margin.
const SEAM: f32 = 2.5;
/// Edges within this many pixels of each other are one edge.
const SAME_EDGE: f32 = 0.3;
/// A fit that moves no pixel farther than this is as good as a new view.
const SETTLED: f32 = 0.25;

/// How fine a view is.
#[derive(Clone, Copy)]
pub enum Look {
    /// With at most this many pixels along its longer side.
    Side(usize),
    /// As fine as the coarser plane.
    Finest,
    /// The same with hardly any smoothing, which shows more and lets more noise through.
    Sharpest,
}

#[derive(Clone, Copy)]
pub struct Overlay<'a> {
    pub planes: [&'a Plane; 2],
    /// Where the whole of the first plane lies on the second.
    pub placement: Rect,
}

/// What both planes show, at one size and equally smooth.
pub struct Views {
    pub views: [Plane<f32>; 2],
    /// The rectangle of each plane that its view shows.
    pub rects: [Rect; 2],
}

impl Views {
    pub fn both(&self) -> [&Plane<f32>; 2] {
        self.views.each_ref()
    }
}

/// The placement that takes `first`, a rectangle of the first plane, to `second`.
pub fn placement(first: Rect, second: Rect) -> Rect {
    [0, 1].map(|axis| second[axis].part(first[axis].inverse()))
}

impl Overlay<'_> {
    /// The pixels that each plane has along the whole of the first.
    pub fn resolutions(&self, axis: usize) -> [f32; 2] {
        let [first, second] = self.planes.map(|plane| plane.size()[axis] as f32);
        [first, second * self.placement[axis].length()]
    }

    fn coarser_resolution(&self, axis: usize) -> f32 {
        let [first, second] = self.resolutions(axis);
        first.min(second)
    }

    /// The part of the first plane that the second covers, short of any seams.
    fn overlap_without_seams(&self) -> Rect {
        [0, 1].map(|axis| {
            let pixel = self.coarser_resolution(axis).recip();
            let second = self.placement[axis].inverse();
            let overlap = second.within(Span::WHOLE);
            let seam = |gap: f32| {
                let is_seam = gap.abs() > SAME_EDGE * pixel;
                if is_seam { (SEAM * pixel).min(overlap.length() / 8.0) } else { 0.0 }
            };
            Span {
                start: overlap.start + seam(second.start),
                end: overlap.end - seam(second.end - 1.0),
            }
        })
    }

    /// Views of the overlap; `None` if the planes hardly overlap.
    pub fn views(&self, look: Look) -> Option<Views> {
        self.views_within(WHOLE, look)
    }

    /// The same for a rectangle of the first plane.
    pub fn views_within(&self, region: Rect, look: Look) -> Option<Views> {
        let overlap = self.overlap_without_seams();
        let first = [0, 1].map(|axis| overlap[axis].within(region[axis]));
        let pixels = [0, 1].map(|axis| first[axis].length() * self.coarser_resolution(axis));
        if !pixels.iter().all(|&pixels| pixels >= 0.5) {
            return None;
        }
        let longer = pixels[0].max(pixels[1]);
        let finest_pitch = if longer > DENSE_PIXELS { SPARSE_PITCH } else { 1.0 };
        let (pitch, blur) = match look {
            Look::Side(side) if longer / side as f32 > finest_pitch => (longer / side as f32, BLUR),
            Look::Side(_) | Look::Finest => (finest_pitch, BLUR / finest_pitch),
            Look::Sharpest => (1.0, LEAST_BLUR),
        };
        let size = pixels.map(|pixels| ((pixels / pitch).round() as usize).max(1));
        let rects = [first, [0, 1].map(|axis| self.placement[axis].part(first[axis]))];
        let views = [0, 1].map(|which| self.planes[which].sample(rects[which], size, blur));
        Some(Views { views, rects })
    }

    pub fn correct(&mut self, views: &Views, fit: &Fit) {
        let [first, second] = views.rects;
        let correction = fit.correction();
        self.placement = placement(first, [0, 1].map(|axis| second[axis].part(correction[axis])));
    }

    /// Improves the placement in up to `steps` steps, and gives the last views with their fit.
    pub fn align(&mut self, region: Rect, look: Look, steps: usize) -> Option<(Views, Fit)> {
        for step in 1.. {
            let views = self.views_within(region, look)?;
            let fit = Fit::new(views.both());
            self.correct(&views, &fit);
            if step >= steps || fit.movement() <= SETTLED {
                return Some((views, fit));
            }
        }
        None
    }
}
