//! Are two pictures the same? Each must show all that the other does, in tone, colour and detail.

use std::borrow::Cow;

use itertools::iproduct;

use super::evidence::Evidence;
use crate::copies::pixels::blemish::{Blemish, Tolerance};
use crate::copies::pixels::fit::Fit;
use crate::copies::pixels::jitter::without_jitter;
use crate::copies::pixels::margins;
use crate::copies::pixels::overlay::{Look, Overlay, Views, placement};
use crate::copies::pixels::plane::{Plane, Rect, Span, Turn, WHOLE, area, gap};

/// Orientations are tried whose fingerprints are this near, and not much farther than the best.
const TURN_RADIUS: f32 = 0.8;
const TURN_SLACK: f32 = 0.12;
/// Boxes whose shapes differ by a greater share do not hold the same picture.
const BOX_SHAPE_SLACK: f32 = 0.25;
const FRAME_SHAPE_SLACK: f32 = 0.04;
/// A first, rough look has this many pixels along its longer side.
const ROUGH_SIDE: usize = 40;
/// It takes in this share of the picture around the content.
const SURROUNDINGS: f32 = 0.08;
const ALIGNMENT_STEPS: usize = 4;
/// The most that may stay unexplained, as a share of the contrast and in levels.
const MAX_ERROR_SHARE: f32 = 0.2;
const ROUGH_ERROR_SHARE: f32 = 0.4;
const MAX_ERROR_LEVELS: f32 = 0.3;
/// The most that brightness, contrast and mean colour may differ by, in levels.
const MAX_TONE_SHIFT: f32 = 2.5;
/// The most blur that one thumbnail may have more than the other, as a variance in its pixels.
const MAX_BLUR: f32 = 0.3;
/// Shapes may differ by this share, and by this many pixels, since sizes are rounded.
const STRETCH_SHARE: f32 = 0.01;
const STRETCH_PIXELS: f32 = 1.0;
/// The longer side of the views between a thumbnail and the detail.
const MIDDLE_SIDE: usize = 400;
const TINY_PIXELS: usize = 32 * 32;
/// Colour is compared on views with this many times fewer pixels a side.
const CHROMA_REDUCTION: usize = 4;

const THUMBNAIL: Tolerance = Tolerance { plain_contrast: 40.0, floor: 0.1, factor: 3.0, cap: 0.25 };
pub const DETAIL: Tolerance =
    Tolerance { plain_contrast: 100.0, floor: 0.05, factor: 2.5, cap: 0.13 };
const FAINT: Tolerance = Tolerance { plain_contrast: 100.0, floor: 0.075, factor: 1.7, cap: 0.15 };
const CHROMA: Tolerance = Tolerance { plain_contrast: 40.0, floor: 0.2, factor: 1.0, cap: 0.3 };
/// Lettering with fewer pixels than this from top to bottom cannot show a change.
const LEGIBLE: f32 = 3.8;
/// The height that is assumed of lettering which could not be measured.
const LONE_WORD: f32 = 16.0;
/// With fewer than this, it is compared with less smoothing, and a change may still go unseen.
const CLEAR: f32 = 7.8;
/// A plane with less than this share of the other's resolution may have lost some of its print.
const REDUCED: f32 = 0.9;

#[derive(Clone, Copy, Debug)]
pub enum Verdict {
    Copy(Relation),
    /// Nothing tells them apart, but something could that was not kept.
    Undecided,
    Different,
}

/// How the second of two copies compares with the first.
#[derive(Clone, Copy, Debug)]
pub struct Relation {
    /// Its pixels along the picture, for each one of the first.
    pub scale: f32,
    /// Its area, margins included, in areas of the first.
    pub extent: f32,
}

impl Relation {
    pub const EQUAL: Self = Self { scale: 1.0, extent: 1.0 };

    /// How this second picture compares with that of `other`, which has the same first.
    pub fn relative_to(self, other: Self) -> Self {
        Self { scale: self.scale / other.scale, extent: self.extent / other.extent }
    }
}

pub fn confirm(first: &Evidence, second: &Evidence) -> Verdict {
    let mut verdict = Verdict::Different;
    for Guess { turn, placement } in guesses(first, second) {
        let is_turned_symbol = || turn != Turn::NONE && (first.is_symbol() || second.is_symbol());
        match (Pair { first, second, turn }).judge(placement) {
            Verdict::Different => {}
            Verdict::Copy(_)
                if first.hides_something() || second.hides_something() || is_turned_symbol() =>
            {
                return Verdict::Undecided;
            }
            Verdict::Copy(relation) => return Verdict::Copy(relation),
            Verdict::Undecided => verdict = Verdict::Undecided,
        }
    }
    verdict
}

/// A way to turn and place the second picture so that it may be the first.
#[derive(Clone, Copy)]
pub struct Guess {
    pub turn: Turn,
    pub placement: Rect,
}

/// For each likely turn, the placement that the most similar framings give.
pub fn guesses(first: &Evidence, second: &Evidence) -> Vec<Guess> {
    let best_framings = |turn: Turn| {
        let turned =
            second.framings.iter().map(|it| (turn.rect(it.content), it.fingerprint.turned(turn)));
        let turned: Vec<_> = turned.collect();
        let pairs = iproduct!(&first.framings, &turned).map(|(own, (content, fingerprint))| {
            let guess = Guess { turn, placement: placement(own.content, *content) };
            (own.fingerprint.distance(fingerprint), guess)
        });
        pairs.min_by(|a, b| a.0.total_cmp(&b.0))
    };
    let scored: Vec<(f32, Guess)> = Turn::all().filter_map(best_framings).collect();
    let least = scored.iter().map(|&(distance, _)| distance).fold(f32::INFINITY, f32::min);
    let likely =
        scored.into_iter().filter(|&(distance, _)| distance <= TURN_RADIUS.min(least + TURN_SLACK));
    likely.map(|(_, guess)| guess).collect()
}

pub fn turned(plane: &Plane, turn: Turn) -> Cow<'_, Plane> {
    if turn == Turn::NONE { Cow::Borrowed(plane) } else { Cow::Owned(plane.turned(turn)) }
}

/// Two pictures, of which the second is turned.
pub struct Pair<'a> {
    pub first: &'a Evidence,
    pub second: &'a Evidence,
    pub turn: Turn,
}

impl Pair<'_> {
    fn judge(&self, guess: Rect) -> Verdict {
        let luma = turned(&self.second.luma, self.turn);
        let Some((overlay, views, fit)) = self.align(&luma, guess) else {
            return Verdict::Different;
        };
        let blemish = Blemish::new(views.both(), fit.residual(views.both()), &THUMBNAIL);
        let is_same = has_same_tone(&fit)
            && (fit.blur().abs() <= MAX_BLUR || is_tiny(&views))
            && blemish.is_tolerable
            && self.has_same_shape(&overlay)
            && self.has_same_color(overlay.placement, &views)
            && (self.has_details() && is_tiny(&views) || self.has_only_margins_outside(&overlay));
        if !is_same {
            return Verdict::Different;
        }
        self.judge_detail(overlay.placement)
    }

    /// Lays the thumbnails over each other, if they are alike on the whole.
    pub fn align<'a>(&'a self, luma: &'a Plane, guess: Rect) -> Option<(Overlay<'a>, Views, Fit)> {
        let guesses = [(WHOLE, FRAME_SHAPE_SLACK), (guess, BOX_SHAPE_SLACK)];
        guesses.into_iter().find_map(|(placement, slack)| {
            if self.stretch(placement) > slack {
                return None;
            }
            let mut overlay = Overlay { planes: [&self.first.luma, luma], placement };
            let around = |span: Span| span.grown(SURROUNDINGS);
            let region = if placement == WHOLE { WHOLE } else { self.first.content().map(around) };
            let (_, rough) = overlay.align(region, Look::Side(ROUGH_SIDE), ALIGNMENT_STEPS)?;
            if !is_alike(&rough, ROUGH_ERROR_SHARE) {
                return None;
            }
            let (views, fit) = overlay.align(WHOLE, Look::Finest, ALIGNMENT_STEPS)?;
            is_alike(&fit, MAX_ERROR_SHARE).then_some((overlay, views, fit))
        })
    }

    /// The second file's pixels for each of the first's, across and down.
    fn scales(&self, placement: Rect) -> [f32; 2] {
        let second = self.turn.size(self.second.size());
        [0, 1].map(|axis| {
            placement[axis].length() * second[axis] as f32 / self.first.size()[axis] as f32
        })
    }

    fn stretch(&self, placement: Rect) -> f32 {
        let [across, down] = self.scales(placement);
        (across / down).ln().abs()
    }

    fn has_same_shape(&self, overlay: &Overlay) -> bool {
        let rounding = |axis: usize| {
            let [first, second] = overlay.resolutions(axis);
            STRETCH_PIXELS / (first.min(second) * self.first.content()[axis].length())
        };
        let allowed = STRETCH_SHARE + rounding(0).max(rounding(1));
        self.stretch(overlay.placement) <= allowed
    }

    fn has_same_color(&self, placement: Rect, luma: &Views) -> bool {
        let side = luma.views[0].width.max(luma.views[0].height).div_ceil(CHROMA_REDUCTION);
        self.first.chroma.iter().zip(&self.second.chroma).all(|(first, second)| {
            let overlay = Overlay { planes: [first, &turned(second, self.turn)], placement };
            let Some(views) = overlay.views(Look::Side(side)) else { return false };
            let [first, second] = views.both();
            let difference = Plane::from_fn(first.size(), |x, y| first.at(x, y) - second.at(x, y));
            let shift = difference.mean().abs();
            let blemish = Blemish::new(views.both(), difference, &CHROMA);
            (shift <= MAX_TONE_SHIFT || is_tiny(luma)) && blemish.is_tolerable
        })
    }

    fn has_only_margins_outside(&self, overlay: &Overlay) -> bool {
        let slack = padding(self.first).max(padding(self.second));
        margins::hold_all_outside(overlay, slack, margins::smoothed_content)
    }

    /// Frames that thumbnails cannot tell from equal ones most likely are equal.
    pub fn snapped(&self, placement: Rect) -> Rect {
        let pixel = 1.0 / self.first.luma.width.min(self.first.luma.height) as f32;
        if gap(placement, WHOLE) < pixel { WHOLE } else { placement }
    }

    fn has_details(&self) -> bool {
        self.first.detail().is_some() && self.second.detail().is_some()
    }

    fn judge_detail(&self, placement: Rect) -> Verdict {
        let [across, down] = self.scales(placement);
        let copy = Verdict::Copy(Relation {
            scale: (across * down).sqrt(),
            extent: area(placement).recip(),
        });
        let has_print = self.first.has_print || self.second.has_print;
        if self.first.has_lost_print() || self.second.has_lost_print() {
            return Verdict::Undecided;
        }
        if !has_print && !self.has_details() {
            return copy;
        }
        let luma = turned(self.second.finest_luma(), self.turn);
        let planes = [self.first.finest_luma(), &luma];
        let mut overlay = Overlay { planes, placement: self.snapped(placement) };
        // Thumbnails place a picture to within a few of its pixels. One size in between closes the
        // gap.
        if luma.width.max(luma.height) > 2 * MIDDLE_SIDE && overlay.placement != WHOLE {
            overlay.align(WHOLE, Look::Side(MIDDLE_SIDE), 1);
        }
        let lettering = self.lettering(&overlay).filter(|_| has_print).unwrap_or(f32::INFINITY);
        let (look, tolerance) = if lettering < CLEAR && is_reduced(&overlay) {
            (Look::Sharpest, &FAINT)
        } else {
            (Look::Finest, &DETAIL)
        };
        let Some((views, fit)) = overlay.align(WHOLE, look, ALIGNMENT_STEPS) else {
            return Verdict::Different;
        };
        let blemish = Blemish::new(
            views.both(),
            without_jitter(views.both(), fit.residual(views.both())),
            tolerance,
        );
        let is_legible = lettering >= LEGIBLE || !is_reduced(&overlay);
        let shows_the_same = margins::hold_all_outside(&overlay, 1.0, margins::printed_content)
            && self.has_same_alpha(overlay.placement);
        if blemish.stands_out || !shows_the_same {
            Verdict::Different
        } else if is_legible && blemish.is_tolerable {
            copy
        } else {
            Verdict::Undecided
        }
    }

    /// The height of the smallest lettering in either picture, in pixels of the coarser plane.
    fn lettering(&self, overlay: &Overlay) -> Option<f32> {
        let resolutions = overlay.resolutions(0);
        let height = |which: usize| {
            let share = [self.first, self.second][which].provenance.findings.as_ref()?.lettering?;
            let plane = overlay.planes[which];
            let reduction = resolutions[0].min(resolutions[1]) / resolutions[which];
            Some(share * plane.width.max(plane.height) as f32 * reduction)
        };
        // A lone word is too short to be measured, and is gone in a thumbnail.
        let is_thumbnail = |it: &Evidence| it.detail().is_none() && it.size() != it.luma.size();
        let reduction = resolutions[0].min(resolutions[1]) / resolutions[0].max(resolutions[1]);
        let guess = (is_thumbnail(self.first) || is_thumbnail(self.second))
            .then_some(LONE_WORD * reduction);
        (0..2).filter_map(height).reduce(f32::min).or(guess)
    }

    /// A copy that was flattened has no alpha to compare.
    fn has_same_alpha(&self, placement: Rect) -> bool {
        let alphas = [self.first, self.second].map(|it| it.detail()?.alpha.as_ref());
        let [Some(first), Some(second)] = alphas else { return true };
        let overlay = Overlay { planes: [first, &turned(second, self.turn)], placement };
        overlay.views(Look::Finest).is_some_and(|views| {
            let residual = Fit::new(views.both()).residual(views.both());
            Blemish::new(views.both(), residual, &DETAIL).is_tolerable
        }) && margins::hold_all_outside(&overlay, 1.0, margins::printed_content)
    }
}

fn is_alike(fit: &Fit, share: f32) -> bool {
    fit.error <= share * fit.contrast + MAX_ERROR_LEVELS
}

/// Blur and mean colour cannot be measured on so few pixels.
fn is_tiny(views: &Views) -> bool {
    views.views[0].values.len() <= TINY_PIXELS
}

fn is_reduced(overlay: &Overlay) -> bool {
    let [first, second] = overlay.resolutions(0);
    first.min(second) < REDUCED * first.max(second)
}

fn has_same_tone(fit: &Fit) -> bool {
    fit.bias().abs().max(fit.gain().abs() * fit.contrast) <= MAX_TONE_SHIFT
}

/// The pixels by which a thumbnail may be off at an edge. A JPEG file is reduced in whole blocks,
/// so the last of them may reach beyond the picture.
fn padding(evidence: &Evidence) -> f32 {
    let Some(size) = evidence.provenance.size() else { return 1.0 };
    let reduction = size[0].max(size[1]) / evidence.luma.width.max(evidence.luma.height);
    let block = 1 << reduction.clamp(1, 8).ilog2();
    let added = size.map(|length| length.next_multiple_of(block) - length);
    added[0].max(added[1]) as f32 / reduction.max(1) as f32
}
