//! What speaks for an alignment, and whether that is enough.

use super::layout::View;
use super::matcher::Inlier;
use super::overlap::Overlap;
use super::pixels::{Agreement, Overlay, Window};
use super::seams::shared_window;
use crate::space::Region;

/// A match on a plain ground counts for this share of one in texture.
const PLAIN_WORTH: f32 = 0.35;
/// Matches that weigh less than this are not worth a look at the pixels.
const LEAST_STRENGTH: f32 = 1.0;

/// Pixels must correlate this well. Two shots of one object mostly stay below it.
const LEAST_CORRELATION: f32 = 0.9;
/// More is asked of weak matches, of a part with little to see, and of a stretch that rests on
/// little of either.
const DOUBT_OF_MATCHES: f32 = 0.04;
const DOUBT_OF_DETAIL: f32 = 1.2;
const DOUBT_OF_STRETCH: f32 = 0.4;
const DETAIL_PER_MATCH: f32 = 80.0;
/// Two shots of one room may agree well in a corner. This much more is asked when half of the item
/// or less is seen.
const DOUBT_OF_CROP: f32 = 0.06;
/// Any two pages of text correlate well when small. More is asked of plain matches, by this much
/// times what they lack of this share of the keypoints.
const DOUBT_OF_LETTERING: f32 = 0.8;
const LETTERING_SHARE: f32 = 0.12;
/// Less is asked, by this much times the share of keypoints that match.
const MATCHED_ALLOWANCE: f32 = 0.15;
/// An overlay also disturbs what it does not cover, by this much times the share that it does.
const OVERLAY_ALLOWANCE: f32 = 0.4;
const GREATEST_OVERLAY_ALLOWANCE: f32 = 0.1;
/// Two shots seldom have the very same frame, and a watermarked copy always has.
const ONE_FRAME_ALLOWANCE: f32 = 0.3;
/// Matches in texture must weigh this much for either of those two allowances.
const TEXTURE_FOR_OVERLAY: f32 = 2.0;

/// A part that ends at a seam needs matches of this strength, and this correlation whatever the
/// allowances. If it has less than `MOST` of the detail, as a title bar has, its matches in texture
/// must weigh `TEXTURE_FOR_MINOR_PART`.
const STRENGTH_FOR_PART: f32 = 3.0;
const CORRELATION_FOR_PART: f32 = 0.955;
const MOST: f32 = 0.6;
const TEXTURE_FOR_MINOR_PART: f32 = 10.0;

/// With less than this share of its matches in texture, a match may rest on a template that two
/// pages share. No patch may then correlate worse than `WORST_PATCH_ON_TEMPLATE`, and keypoints in
/// texture must match at least `TEXTURE_DUE` times as often as the rest, give or take one.
const TEMPLATE_TEXTURE: f32 = 0.3;
const WORST_PATCH_ON_TEMPLATE: f32 = 0.5;
const TEXTURE_DUE: f32 = 0.2;

/// The total weight of some inliers.
#[derive(Clone, Copy, Debug, Default)]
pub struct Matches {
    in_texture: f32,
    on_plain_ground: f32,
}

impl Matches {
    pub fn of<'a>(inliers: impl IntoIterator<Item = &'a Inlier>) -> Self {
        let mut matches = Self::default();
        for inlier in inliers {
            if inlier.is_on_plain_ground {
                matches.on_plain_ground += inlier.pair.weight;
            } else {
                matches.in_texture += inlier.pair.weight;
            }
        }
        matches
    }

    fn total(self) -> f32 {
        self.in_texture + self.on_plain_ground
    }

    fn strength(self) -> f32 {
        self.in_texture + PLAIN_WORTH * self.on_plain_ground
    }

    fn are_mostly_plain(self) -> bool {
        self.in_texture < TEMPLATE_TEXTURE * self.total()
    }

    pub fn are_worth_checking(self) -> bool {
        self.strength() >= LEAST_STRENGTH
    }
}

/// All but `shared_detail` is about the shared part alone.
#[derive(Clone, Copy, Debug)]
pub struct Evidence {
    pub region: Region,
    matches: Matches,
    /// How many of the item's keypoints there are to match.
    keypoints: usize,
    keypoints_in_texture: usize,
    /// `keypoints` as a share of all that the item has.
    seen: f32,
    /// Without what an overlay covers.
    agreement: Agreement,
    /// How much more of the detail is covered in one picture than in the other, as a share.
    covered: f32,
    has_one_frame: bool,
    /// As `Homography::stretch` measures it.
    stretch: f32,
    worst_patch: f32,
    /// The share of the overlap's detail that lies in the shared part.
    shared_detail: f32,
}

impl Evidence {
    /// For the part within seams, and then for the whole overlap if that is more.
    pub fn gather(overlap: &Overlap, item: View, inliers: &[Inlier]) -> Vec<Self> {
        let mut windows = vec![shared_window(overlap), overlap.comparison.whole()];
        windows.dedup();
        windows.iter().filter_map(|window| Self::within(window, overlap, item, inliers)).collect()
    }

    fn within(window: &Window, overlap: &Overlap, item: View, inliers: &[Inlier]) -> Option<Self> {
        let comparison = &overlap.comparison;
        let part = comparison.rectangle(window);
        let detail = comparison.agreement(window).detail;

        let on_item = comparison.agreement_under(Overlay::OnItem, window);
        let on_query = comparison.agreement_under(Overlay::OnQuery, window);
        let is_on_item = on_item.detail < on_query.detail;
        let overlay = if is_on_item { Overlay::OnItem } else { Overlay::OnQuery };

        let is_shared = |place| part.contains(place) && overlap.shows(place);
        let poses = || item.poses.iter().filter(|pose| is_shared(pose.unpack().place));
        let keypoints = poses().count();
        Some(Self {
            region: overlap.region(part)?,
            matches: Matches::of(inliers.iter().filter(|at| part.contains(at.pair.item.place))),
            keypoints,
            keypoints_in_texture: poses().filter(|pose| !pose.is_on_plain_ground()).count(),
            seen: keypoints as f32 / item.poses.len() as f32,
            agreement: if is_on_item { on_item } else { on_query },
            covered: (on_item.detail - on_query.detail).abs() / detail,
            has_one_frame: overlap.has_one_frame,
            stretch: overlap.stretch(part),
            worst_patch: comparison.worst_patch(overlay, window),
            shared_detail: detail / comparison.agreement(&comparison.whole()).detail,
        })
    }

    pub fn confirms(&self) -> bool {
        self.matches.are_worth_checking()
            && self.agreement.correlation() >= self.required_correlation()
            && !self.is_a_fragment()
            && !self.is_only_a_template()
    }

    fn required_correlation(&self) -> f32 {
        let strength = self.matches.strength();
        let detail = self.agreement.detail;
        let doubt = DOUBT_OF_MATCHES / strength
            + DOUBT_OF_DETAIL / detail
            + DOUBT_OF_STRETCH * self.stretch / (strength + detail / DETAIL_PER_MATCH)
            + self.doubt_of_lettering()
            + DOUBT_OF_CROP * (2.0 * (1.0 - self.seen)).min(1.0);
        let allowance = MATCHED_ALLOWANCE * self.matched_share() + self.overlay_allowance();
        LEAST_CORRELATION + doubt - allowance
    }

    fn doubt_of_lettering(&self) -> f32 {
        let unmatched = (LETTERING_SHARE - self.matched_share()).max(0.0);
        if self.matches.are_mostly_plain() { DOUBT_OF_LETTERING * unmatched } else { 0.0 }
    }

    fn overlay_allowance(&self) -> f32 {
        if self.matches.in_texture < TEXTURE_FOR_OVERLAY {
            0.0
        } else if self.has_one_frame && !self.matches.are_mostly_plain() {
            ONE_FRAME_ALLOWANCE
        } else {
            (OVERLAY_ALLOWANCE * self.covered).min(GREATEST_OVERLAY_ALLOWANCE)
        }
    }

    fn matched_share(&self) -> f32 {
        // A few keypoints all match more easily than many do.
        const FEWEST_KEYPOINTS: usize = 8;
        (self.matches.total() / self.keypoints.max(FEWEST_KEYPOINTS) as f32).min(1.0)
    }

    fn is_a_fragment(&self) -> bool {
        let is_doubtful = self.matches.strength() < STRENGTH_FOR_PART
            || self.agreement.correlation() < CORRELATION_FOR_PART;
        let is_a_bar =
            self.shared_detail < MOST && self.matches.in_texture < TEXTURE_FOR_MINOR_PART;
        self.shared_detail < 1.0 && (is_doubtful || is_a_bar)
    }

    fn is_only_a_template(&self) -> bool {
        let due_in_texture = self.matched_share() * self.keypoints_in_texture as f32;
        let lacks_texture = self.matches.in_texture < TEXTURE_DUE * (due_in_texture - 1.0);
        self.matches.are_mostly_plain()
            && (lacks_texture || self.worst_patch < WORST_PATCH_ON_TEMPLATE)
    }

    /// It is 0 when every keypoint matches, and below 1 for all that `confirms`.
    pub fn distance(&self) -> f32 {
        // Correlations that differ by less than this say nothing about which is the original.
        const LEAST_DISCORD: f32 = 0.005;
        let discord = 1.0 - self.agreement.correlation() + LEAST_DISCORD;
        let distortion = 1.0 + (2.0 * self.stretch).min(1.0);
        (discord * distortion).sqrt() * (1.0 - self.matched_share())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn evidence(in_texture: f32, on_plain_ground: f32, correlation: f32) -> Evidence {
        Evidence {
            region: Region { query: [0.0, 0.0, 1.0, 1.0], item: [0.0, 0.0, 1.0, 1.0] },
            matches: Matches { in_texture, on_plain_ground },
            keypoints: 100,
            keypoints_in_texture: 0,
            seen: 1.0,
            agreement: Agreement { product: 500.0 * correlation, detail: 500.0 },
            covered: 0.0,
            has_one_frame: false,
            stretch: 0.0,
            worst_patch: correlation,
            shared_detail: 1.0,
        }
    }

    #[test]
    fn keypoints_and_pixels_must_both_agree() {
        assert!(evidence(20.0, 0.0, 0.9).confirms());
        assert!(!evidence(20.0, 0.0, 0.8).confirms());
        assert!(!evidence(0.5, 0.0, 1.0).confirms());
    }

    #[test]
    fn few_matches_need_better_pixels_and_no_stretch() {
        assert!(!evidence(1.5, 0.0, 0.9).confirms());
        assert!(evidence(1.5, 0.0, 0.95).confirms());
        assert!(!Evidence { stretch: 0.9, ..evidence(1.5, 0.0, 0.95) }.confirms());
    }

    #[test]
    fn a_corner_needs_better_pixels_than_a_whole_picture() {
        assert!(!Evidence { seen: 0.25, ..evidence(20.0, 0.0, 0.9) }.confirms());
        assert!(!Evidence { shared_detail: 0.8, ..evidence(20.0, 0.0, 0.9) }.confirms());
        assert!(
            Evidence { seen: 0.25, shared_detail: 0.8, ..evidence(20.0, 0.0, 0.97) }.confirms()
        );
    }

    #[test]
    fn an_overlay_or_the_same_frame_excuses_some_discord() {
        assert!(Evidence { covered: 0.25, ..evidence(20.0, 0.0, 0.8) }.confirms());
        assert!(Evidence { has_one_frame: true, ..evidence(20.0, 0.0, 0.6) }.confirms());
        assert!(!Evidence { has_one_frame: true, ..evidence(2.0, 18.0, 0.6) }.confirms());
    }

    #[test]
    fn lettering_confirms_nothing_beside_a_part_that_differs() {
        let lettering = evidence(0.0, 30.0, 0.97);
        assert!(lettering.confirms());
        assert!(!evidence(0.0, 4.0, 0.95).confirms());
        assert!(!Evidence { keypoints_in_texture: 20, ..lettering }.confirms());
        assert!(!Evidence { worst_patch: 0.1, ..lettering }.confirms());
        assert!(!Evidence { shared_detail: 0.3, ..lettering }.confirms());
        assert!(Evidence { shared_detail: 0.3, ..evidence(30.0, 0.0, 0.97) }.confirms());
    }

    #[test]
    fn the_poorest_match_that_is_confirmed_is_still_nearer_than_one() {
        for matched in [2.0, 5.0, 20.0, 100.0] {
            let mut poorest = evidence(matched, 0.0, 1.0);
            poorest.has_one_frame = true;
            poorest.stretch = 0.5;
            poorest.agreement.product *= poorest.required_correlation();
            assert!(poorest.distance() < 0.95);
        }
    }
}
