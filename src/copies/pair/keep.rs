//! Which of two copies is the better file: the one with the most real detail.

use std::cmp::{Ordering, Reverse};

use super::confirm::Relation;
use crate::copies::upload::history::History;
use crate::copies::upload::provenance::{Findings, Provenance};

/// Sizes and areas within this ratio of each other are equal.
const SAME_SIZE: f32 = 1.03;
/// Steps of compression that were estimated count as equal within this ratio.
const SAME_STEP: f32 = 1.15;

/// `Less` if the first is better. `relation` is that of the second to the first.
pub fn compare(first: &Provenance, second: &Provenance, relation: Relation) -> Ordering {
    let by_margins = ratio_order(relation.extent, SAME_SIZE);
    let by_pixels = match (&first.findings, &second.findings) {
        (Some(a), Some(b)) => by_resolution(a, b, relation.scale)
            .then(b.transparent.cmp(&a.transparent))
            .then(is_pristine_print(b).cmp(&is_pristine_print(a)))
            .then(by_margins)
            .then(b.deep.cmp(&a.deep))
            .then_with(|| by_compression(first, second)),
        // The size of a file that was never examined is unknown, unless it was below a thumbnail's.
        _ => by_margins.then(ratio_order(relation.scale, SAME_SIZE).reverse()),
    };
    by_pixels.then_with(|| by_time(first, second))
}

/// A guess at how good a file is, made without its copies. The greatest is tried as `keep` first.
pub fn promise(provenance: &Provenance) -> impl Ord + use<> {
    let step = provenance.findings.as_ref().map_or(0, |it| it.history.coarsest_step());
    (provenance.has(is_pristine_print), provenance.pixels(), Reverse(step))
}

/// `Less` if the first is likely the better file, where their pixels have not been compared.
pub fn by_promise(first: &Provenance, second: &Provenance) -> Ordering {
    promise(second).cmp(&promise(first)).then_with(|| by_time(first, second))
}

/// The earlier picture first, and one that has no time last.
pub fn by_time(first: &Provenance, second: &Provenance) -> Ordering {
    let instant = |provenance: &Provenance| {
        let taken = provenance.source.as_ref()?.taken.as_ref()?;
        taken.parse().or_else(|_| format!("{taken}Z").parse()).ok()
    };
    let [first, second] = [first, second].map(|it| instant(it).unwrap_or(jiff::Timestamp::MAX));
    first.cmp(&second)
}

/// How 1 compares with `ratio`.
fn ratio_order(ratio: f32, tolerance: f32) -> Ordering {
    if ratio > tolerance {
        Ordering::Less
    } else if ratio < tolerance.recip() {
        Ordering::Greater
    } else {
        Ordering::Equal
    }
}

fn by_resolution(first: &Findings, second: &Findings, scale: f32) -> Ordering {
    let smaller_first = ratio_order(scale, SAME_SIZE);
    let is_enlarged = match smaller_first {
        Ordering::Less => is_enlargement(second, first, scale),
        Ordering::Greater => is_enlargement(first, second, scale.recip()),
        Ordering::Equal => false,
    };
    if is_enlarged { smaller_first } else { smaller_first.reverse() }
}

fn is_enlargement(large: &Findings, small: &Findings, scale: f32) -> bool {
    let is_drawing = large.print || large.transparent;
    let both = large.history.sharpness.as_ref().zip(small.history.sharpness.as_ref());
    both.is_some_and(|(large, small)| large.is_enlargement_of(small, scale, is_drawing))
}

/// Print that was never compressed is the original, whatever margins were cut from its copies.
fn is_pristine_print(findings: &Findings) -> bool {
    findings.print && findings.lossless && findings.history.earlier_step == 0
}

/// A file that bears the marks of the other's compression was made from it. Failing that, the one
/// whose worst compression was the finer wins.
pub fn by_compression(first: &Provenance, second: &Provenance) -> Ordering {
    let (Some(a), Some(b)) = (&first.findings, &second.findings) else { return Ordering::Equal };
    // A palette or lossy WebP is made for the web, from a better file.
    let is_for_web = |it: &Provenance| {
        let format = it.source.as_ref().and_then(|source| source.format.as_deref());
        it.has(|it| it.palette) || format == Some("webp") && !it.has(|it| it.lossless)
    };
    let [a, b] = [&a.history, &b.history];
    let step_order =
        |a: u16, b: u16| ratio_order(f32::from(b.max(1)) / f32::from(a.max(1)), SAME_STEP);
    let is_made_from = |copy: &History, source: &History| {
        copy.earlier_step > 0 && step_order(copy.earlier_step, source.step).is_eq()
    };
    is_for_web(first)
        .cmp(&is_for_web(second))
        .then(is_made_from(a, b).cmp(&is_made_from(b, a)))
        .then(step_order(a.coarsest_step(), b.coarsest_step()))
        .then(a.step.cmp(&b.step))
}
