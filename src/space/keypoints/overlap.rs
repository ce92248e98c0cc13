//! An item laid over the query.

use super::alignment::Alignment;
use super::fit::Fit;
use super::homography::Homography;
use super::pixels::Comparison;
use super::point::{Point, Rectangle};
use super::samples::Samples;
use super::summed_area::SummedArea;
use crate::space::Region;

/// Below this correlation an alignment is past mending.
const HOPELESS: f32 = 0.25;
/// With this many inliers, or this correlation, it needs none.
const PLENTY_OF_INLIERS: usize = 30;
const GOOD_ENOUGH: f32 = 0.97;
/// Pixels adjust an alignment up to this many times, while each raises the correlation this much.
const ADJUSTMENTS: usize = 4;
const LEAST_GAIN: f32 = 0.01;
/// Corners this near, in units of the query's side, may be the same corner.
const NEAR_CORNER: f32 = 0.12;

pub struct Overlap<'a> {
    pub item: &'a SummedArea,
    pub query: &'a SummedArea,
    /// From the item to the query.
    pub map: Homography,
    samples: Samples,
    pub comparison: Comparison,
    correlation: f32,
    /// Whether each picture is the whole of the other.
    pub has_one_frame: bool,
}

impl<'a> Overlap<'a> {
    /// A few keypoints align two pictures only roughly, so the pixels have their say as well.
    pub fn adjusted(
        item: &'a SummedArea,
        query: &'a SummedArea,
        alignment: &Alignment,
    ) -> Option<Self> {
        let mut best = Self::new(item, query, alignment.map)?;
        if best.correlation < HOPELESS {
            return None;
        }
        let pairs: Vec<_> = alignment.inliers.iter().map(|inlier| inlier.pair).collect();
        for _ in 0..ADJUSTMENTS {
            let before = best.correlation;
            if pairs.len() >= PLENTY_OF_INLIERS || before >= GOOD_ENOUGH {
                break;
            }
            let mut fit = Fit::of_pairs(&pairs, alignment.stiffness, Some(&best.map));
            best.samples.constrain(&mut fit, &best.map);
            let next = fit.solve().and_then(|map| Self::new(item, query, map));
            best = next.filter(|next| next.correlation > before).unwrap_or(best);
            if best.correlation < before + LEAST_GAIN {
                break;
            }
        }
        let framed = best.frame_to_frame().and_then(|map| Self::new(item, query, map));
        let framed = framed.filter(|framed| framed.correlation > best.correlation - LEAST_GAIN);
        Some(framed.map_or(best, |framed| Self { has_one_frame: true, ..framed }))
    }

    fn new(item: &'a SummedArea, query: &'a SummedArea, map: Homography) -> Option<Self> {
        let whole = Rectangle::from_origin(item.extent);
        if !map.is_plausible_on(whole) {
            return None;
        }
        let in_view = back_in_item(&map, &outline_in_query(&map, whole, query))?;
        let samples = Samples::new(item, query, &map, in_view)?;
        let comparison =
            Comparison::new(&samples, (item.step * item.step + query.step * query.step).sqrt());
        let correlation = comparison.agreement(&comparison.whole()).correlation();
        Some(Self { item, query, map, samples, comparison, correlation, has_one_frame: false })
    }

    /// The map that puts the item's corners on the query's, if this one nearly does.
    fn frame_to_frame(&self) -> Option<Homography> {
        let corners = |picture: &SummedArea| Rectangle::from_origin(picture.extent).corners();
        let [top_left, top_right, bottom_right, bottom_left] = corners(self.item).map(|corner| {
            let mapped = self.map.map(corner);
            corners(self.query).into_iter().find(|&other| (mapped - other).length() < NEAR_CORNER)
        });
        let origin = bottom_right.and(top_left)?;
        let across = (top_right? - origin) * self.item.extent.x.recip();
        let down = (bottom_left? - origin) * self.item.extent.y.recip();
        Some(Homography::affine(origin, across, down))
    }

    /// How far the map stretches the middle of a part: 0 if it keeps its shape.
    pub fn stretch(&self, part: Rectangle) -> f32 {
        self.map.stretch((part.least + part.most) * 0.5).unwrap_or(f32::MAX)
    }

    /// Whether a place in the item is in the query too.
    pub fn shows(&self, place: Point) -> bool {
        Rectangle::from_origin(self.query.extent).contains(self.map.map(place))
    }

    /// The bounds, in both pictures, of what the query shows of a part of the item.
    pub fn region(&self, part: Rectangle) -> Option<Region> {
        let outline = outline_in_query(&self.map, part, self.query);
        Some(Region {
            item: fractions(back_in_item(&self.map, &outline)?, self.item.extent),
            query: fractions(Rectangle::around(outline)?, self.query.extent),
        })
    }
}

fn outline_in_query(map: &Homography, part: Rectangle, query: &SummedArea) -> Vec<Point> {
    let corners = part.corners().map(|corner| map.map(corner));
    Rectangle::from_origin(query.extent).clip(corners.to_vec())
}

fn back_in_item(map: &Homography, outline: &[Point]) -> Option<Rectangle> {
    let inverse = map.inverse();
    Rectangle::around(outline.iter().map(|&corner| inverse.map(corner)))
}

/// To three decimals.
fn fractions(part: Rectangle, extent: Point) -> [f32; 4] {
    let Rectangle { least, most } = part;
    [least.x / extent.x, least.y / extent.y, most.x / extent.x, most.y / extent.y]
        .map(|fraction| (fraction.clamp(0.0, 1.0) * 1000.0).round() / 1000.0)
}
