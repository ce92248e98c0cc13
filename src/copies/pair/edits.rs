//! Is one picture an edit of the other? Most of their edges must lie in the same places.
//!
//! Edges are compared by direction alone, cell by cell. That ignores tone and colour, and a caption
//! spoils only the cells that it covers.

use std::cmp::Ordering;
use std::iter::once_with;

use super::confirm::{Guess, guesses, turned};
use super::evidence::Evidence;
use super::keep;
use crate::copies::pixels::fit::Fit;
use crate::copies::pixels::overlay::{Look, Overlay, placement};
use crate::copies::pixels::plane::{Extremes, Plane, Rect, Span, Turn, WHOLE, area, gap};
use crate::copies::pixels::vectors::add_scaled;
use crate::copies::pixels::windows::{Gist, Scored, Windows};

/// A window is tried if it scores this much, and lies this far from those already tried.
const LEAST_WINDOW_SCORE: f32 = 0.5;
const WINDOW_SPACING: f32 = 0.2;
const WINDOWS_TRIED: usize = 2;
/// Placements this near each other lead to the same alignment.
const SAME_GUESS: f32 = 0.02;

/// A step of the alignment: the size of its views, and the correlation needed to go on.
struct Stage {
    side: usize,
    steps: usize,
    least_correlation: f32,
}

const STAGES: [Stage; 2] = [
    Stage { side: 24, steps: 4, least_correlation: 0.5 },
    Stage { side: 48, steps: 3, least_correlation: 0.5 },
];
/// Views are normalised over squares that reach this far from each pixel.
const NEIGHBOURHOOD: usize = 2;
/// The contrast that normalised views are given, so that a fit treats them as pictures.
const NORMAL_CONTRAST: f32 = 50.0;

/// How closely the edges of two pictures must agree.
struct Standard {
    side: usize,
    /// The share of cells with edges that must agree, in the picture that has fewer.
    least_share: f32,
}

const PHOTOGRAPH: Standard = Standard { side: 72, least_share: 0.6 };
/// Any two lines of text agree when blurred, and a template agrees with itself.
const DRAWING: Standard = Standard { side: 320, least_share: 0.85 };
/// Icons of one set share their outline.
const SYMBOL: Standard = Standard { side: 96, least_share: 0.95 };
const CELL: usize = 6;
/// The correlation at which a cell agrees.
const AGREEMENT: f32 = 0.7;
const LEAST_AGREEING_CELLS: usize = 8;
/// A cell has edges if its gradients have this share of the view's mean energy.
const EDGE_ENERGY_SHARE: f32 = 0.05;
/// The energy of gradients that noise alone gives a pixel.
const NOISE_ENERGY: f32 = 0.1;
/// A crop keeps half. The rest allows for margins that are found a little differently.
const LEAST_KEPT: f32 = 0.42;
/// The share of the content's size around it that is compared too.
const SURROUNDINGS: f32 = 0.05;
/// The least differences that tell which of two pictures is the original.
const CROPPED_SHARE: f32 = 0.06;
const MARKED_SHARE: f32 = 0.03;
const BLURRED: f32 = 0.1;
const GREY_CHROMA: u8 = 4;

/// If they are one picture: `Less` if the first looks like the original, and `Greater` if the
/// second does.
pub fn as_edit(first: &Evidence, second: &Evidence) -> Option<Ordering> {
    let has_frames = |it: &Evidence| it.provenance.has(|it| it.frames);
    if has_frames(first) || has_frames(second) {
        return None;
    }
    let upright = |placement| Guess { turn: Turn::NONE, placement };
    let may_turn =
        |guess: &Guess| guess.turn == Turn::NONE || !first.is_symbol() && !second.is_symbol();
    let between_bands = || placement(first.without_bands().content, second.without_bands().content);
    let mut guesses = (guesses(first, second).into_iter().filter(may_turn))
        .chain([upright(WHOLE)])
        .chain(once_with(|| crop_placements(first, second)).flatten().map(upright))
        .chain(once_with(between_bands).map(upright));
    let mut tried: Vec<(Turn, Rect)> = vec![];
    guesses.find_map(|Guess { turn, placement: guess }| {
        if tried.iter().any(|&(other, near)| other == turn && gap(near, guess) < SAME_GUESS) {
            return None;
        }
        tried.push((turn, guess));
        agree(first, second, turn, guess)
    })
}

/// The likeliest ways in which either picture is a part of the other.
fn crop_placements(first: &Evidence, second: &Evidence) -> Vec<Rect> {
    let windows = |whole: &Evidence, part: &Evidence| {
        let ranked = Windows::new(&whole.framings[0].fingerprint)
            .ranked(&Gist::new(&part.framings[0].fingerprint));
        let content = whole.content();
        let likely = ranked.into_iter().take_while(|it| it.score >= LEAST_WINDOW_SCORE);
        likely.map(move |Scored { window, score }| {
            (score, [0, 1].map(|axis| content[axis].part(window[axis])))
        })
    };
    let in_first =
        windows(first, second).map(|(score, rect)| (score, placement(rect, second.content())));
    let in_second =
        windows(second, first).map(|(score, rect)| (score, placement(first.content(), rect)));
    let mut scored: Vec<_> = in_first.chain(in_second).collect();
    scored.sort_by(|a, b| b.0.total_cmp(&a.0));
    let mut chosen: Vec<Rect> = vec![];
    for (_, placement) in scored {
        let is_new = chosen.iter().all(|&other| gap(other, placement) >= WINDOW_SPACING);
        if is_new && chosen.len() < WINDOWS_TRIED {
            chosen.push(placement);
        }
    }
    chosen
}

fn agree(first: &Evidence, second: &Evidence, turn: Turn, guess: Rect) -> Option<Ordering> {
    let luma = turned(&second.luma, turn);
    let mut overlay = Overlay { planes: [&first.luma, &luma], placement: guess };
    let region = first.content().map(|span| span.grown(SURROUNDINGS * span.length()));
    STAGES.iter().try_for_each(|stage| align(&mut overlay, region, stage))?;
    if kept(&overlay, [first.content(), turn.rect(second.content())])
        .iter()
        .any(|&kept| kept < LEAST_KEPT)
    {
        return None;
    }
    let is_drawing = |it: &Evidence| it.has_print || it.is_symbol();
    let unexplained = if is_drawing(first) && is_drawing(second) {
        let luma = turned(second.finest_luma(), turn);
        let mut overlay = Overlay { planes: [first.finest_luma(), &luma], ..overlay };
        let stages = [DRAWING.side / 3, DRAWING.side].map(|side| Stage { side, ..STAGES[1] });
        stages.iter().try_for_each(|stage| align(&mut overlay, region, stage))?;
        unexplained_shares(&overlay, region, if first.is_symbol() { &SYMBOL } else { &DRAWING })?
    } else {
        unexplained_shares(&overlay, region, &PHOTOGRAPH)?
    };

    // The original is less cropped, has no edges of its own, has colour, and is sharper.
    let contents = [first.without_bands().content, turn.rect(second.without_bands().content)];
    let fit = Fit::new(overlay.views(Look::Side(PHOTOGRAPH.side))?.both());
    let by_marks = greater_first(unexplained, MARKED_SHARE).reverse();
    let by_bands = greater_first(
        kept(&overlay, [first.content(), turn.rect(second.content())]),
        CROPPED_SHARE,
    );
    Some(
        greater_first(kept(&overlay, contents), CROPPED_SHARE)
            .reverse()
            .then(by_marks)
            .then(greater_first([-fit.blur(), 0.0], BLURRED))
            .then(by_bands)
            .then(is_grey(first).cmp(&is_grey(second)))
            .then(keep::by_compression(&first.provenance, &second.provenance))
            .then(keep::by_time(&first.provenance, &second.provenance)),
    )
}

/// The share of each picture's content that the other shows.
fn kept(overlay: &Overlay, contents: [Rect; 2]) -> [f32; 2] {
    let covers = [overlay.placement.map(Span::inverse), overlay.placement];
    [0, 1].map(|which| {
        area([0, 1].map(|axis| contents[which][axis].within(covers[which][axis])))
            / area(contents[which])
    })
}

fn greater_first([first, second]: [f32; 2], tolerance: f32) -> Ordering {
    if (first - second).abs() <= tolerance { Ordering::Equal } else { second.total_cmp(&first) }
}

fn is_grey(evidence: &Evidence) -> bool {
    evidence.chroma.iter().all(|plane| Extremes::of(&plane.values).range() <= GREY_CHROMA)
}

/// `None` if the views are not alike enough afterwards.
fn align(overlay: &mut Overlay, region: Rect, stage: &Stage) -> Option<()> {
    let mut correlation = 0.0;
    for _ in 0..stage.steps {
        let views = overlay.views_within(region, Look::Side(stage.side))?;
        let fit = Fit::new(views.both().map(normalised).each_ref());
        overlay.correct(&views, &fit);
        // The variances of the views' mean and of half their difference.
        let shared = fit.contrast.powi(2);
        let apart = (fit.error / 2.0).powi(2);
        correlation = (shared - apart) / (shared + apart).max(f32::MIN_POSITIVE);
        if fit.movement() < 0.15 || correlation < stage.least_correlation / 2.0 {
            break;
        }
    }
    (correlation >= stage.least_correlation).then_some(())
}

/// The view with the same mean and contrast everywhere, except where it is plain.
fn normalised(view: &Plane<f32>) -> Plane<f32> {
    let mean = local_mean(view);
    let rest = Plane::from_fn(view.size(), |x, y| view.at(x, y) - mean.at(x, y));
    let energy = local_mean(&Plane::from_fn(view.size(), |x, y| rest.at(x, y).powi(2)));
    let floor = EDGE_ENERGY_SHARE * energy.mean() + NOISE_ENERGY;
    Plane::from_fn(view.size(), |x, y| {
        NORMAL_CONTRAST * rest.at(x, y) / (energy.at(x, y) + floor).sqrt()
    })
}

fn local_mean(view: &Plane<f32>) -> Plane<f32> {
    let [width, height] = view.size();
    let scale = ((2 * NEIGHBOURHOOD + 1) as f32).powi(-2);
    let mut values = vec![0.0; width * height];
    let mut columns = vec![0.0; width + 2 * NEIGHBOURHOOD];
    for (y, row) in values.chunks_exact_mut(width).enumerate() {
        columns.fill(0.0);
        for near in y..=y + 2 * NEIGHBOURHOOD {
            let near = view.row(near.saturating_sub(NEIGHBOURHOOD).min(height - 1));
            add_scaled(&mut columns[NEIGHBOURHOOD..], near, scale);
        }
        let [left, right] = [columns[NEIGHBOURHOOD], columns[NEIGHBOURHOOD + width - 1]];
        columns[..NEIGHBOURHOOD].fill(left);
        columns[NEIGHBOURHOOD + width..].fill(right);
        for offset in 0..=2 * NEIGHBOURHOOD {
            add_scaled(row, &columns[offset..], 1.0);
        }
    }
    Plane { width, height, values }
}

/// The sums over a cell of the two views' gradients along one axis.
#[derive(Clone, Copy, Default)]
struct Gradients {
    energies: [f32; 2],
    product: f32,
}

impl Gradients {
    fn add(&mut self, [first, second]: [f32; 2]) {
        self.energies[0] += first * first;
        self.energies[1] += second * second;
        self.product += first * second;
    }

    fn correlation(self) -> f32 {
        self.product / (self.energies[0] * self.energies[1]).sqrt().max(f32::MIN_POSITIVE)
    }
}

/// The share of each picture's edges that the other lacks; `None` unless enough cells agree.
fn unexplained_shares(overlay: &Overlay, region: Rect, standard: &Standard) -> Option<[f32; 2]> {
    let views = overlay.views_within(region, Look::Side(standard.side))?;
    let views = views.both();
    let [width, height] = views[0].size();
    let across = width.div_ceil(CELL);
    let mut cells = vec![[Gradients::default(); 2]; across * height.div_ceil(CELL)];
    for y in 1..height {
        for x in 1..width {
            let [horizontal, vertical] = &mut cells[y / CELL * across + x / CELL];
            horizontal.add(views.map(|view| view.at(x, y) - view.at(x - 1, y)));
            vertical.add(views.map(|view| view.at(x, y) - view.at(x, y - 1)));
        }
    }
    // A straight line along either axis, as frames and horizons are, says little.
    let energy =
        |cell: &[Gradients; 2], which: usize| cell[0].energies[which].min(cell[1].energies[which]);
    let floors = [0, 1].map(|which| {
        let mean = cells.iter().map(|cell| energy(cell, which)).sum::<f32>() / cells.len() as f32;
        EDGE_ENERGY_SHARE * mean + NOISE_ENERGY * (CELL * CELL) as f32
    });
    let agrees = |cell: &&[Gradients; 2]| cell.iter().all(|axis| axis.correlation() >= AGREEMENT);
    let has_enough = |which: usize| {
        let with_edges = || cells.iter().filter(|cell| energy(cell, which) > floors[which]);
        let agreeing = with_edges().filter(agrees).count();
        let needed = standard.least_share * with_edges().count() as f32;
        agreeing >= LEAST_AGREEING_CELLS && agreeing as f32 >= needed
    };
    let unexplained = |which: usize| {
        let explained: f32 = cells.iter().filter(agrees).map(|cell| energy(cell, which)).sum();
        1.0 - explained / cells.iter().map(|cell| energy(cell, which)).sum::<f32>()
    };
    (0..2).any(has_enough).then(|| [0, 1].map(unexplained))
}
