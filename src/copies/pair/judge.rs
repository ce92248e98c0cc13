//! The strictest level at which two pictures match.

use std::cmp::Ordering;

use super::confirm::{Relation, Verdict, confirm};
use super::edits::as_edit;
use super::evidence::Evidence;
use super::level::Match;
use crate::error::Result;

#[derive(Clone, Copy, Debug)]
pub enum Judgement {
    Identical,
    Copy(Relation),
    /// With `Less` if the first looks like the original, and `Greater` if the second does.
    Edited(Ordering),
    /// What is stored cannot settle it.
    Undecided,
    Different,
}

impl Judgement {
    pub fn level(self) -> Option<Match> {
        match self {
            Self::Identical => Some(Match::Identical),
            Self::Copy(_) => Some(Match::Copy),
            Self::Edited(_) => Some(Match::Edited),
            Self::Undecided | Self::Different => None,
        }
    }
}

/// Tries the levels up to `loosest`.
pub fn judge(first: &Evidence, second: &Evidence, loosest: Match) -> Judgement {
    if first.provenance.is_same_file(&second.provenance) {
        return Judgement::Identical;
    }
    if loosest == Match::Identical {
        return Judgement::Different;
    }
    let otherwise = match confirm(first, second) {
        Verdict::Copy(relation) => return Judgement::Copy(relation),
        Verdict::Undecided => Judgement::Undecided,
        Verdict::Different => Judgement::Different,
    };
    let edit = (loosest >= Match::Edited).then(|| as_edit(first, second)).flatten();
    edit.map_or(otherwise, Judgement::Edited)
}

/// The strictest level at which two files match, judged on every pixel that the smaller one has.
pub fn compare_files(a: &[u8], b: &[u8]) -> Result<Option<Match>> {
    if a == b {
        return Ok(Some(Match::Identical));
    }
    Ok(judge(&Evidence::of_file(a)?, &Evidence::of_file(b)?, Match::Edited).level())
}

#[cfg(test)]
mod tests {
    use std::io::Cursor;

    use image::{ImageFormat, Rgba, RgbaImage};

    use super::*;

    #[test]
    fn pictures_of_any_shape_are_judged_and_match_themselves() {
        let mut random = fastrand::Rng::with_seed(1);
        let sides = [1, 2, 3, 9, 40, 700];
        let mut previous: Option<Evidence> = None;
        for (width, height) in itertools::iproduct!(sides, sides).filter(|(a, b)| a * b < 30_000) {
            let ink = random.u8(1..=20);
            let pixel = |_, _| {
                if random.u8(..20) < ink {
                    Rgba([random.u8(..), 60, 90, 255])
                } else {
                    Rgba([0; 4])
                }
            };
            let mut file = Cursor::new(vec![]);
            RgbaImage::from_fn(width, height, pixel).write_to(&mut file, ImageFormat::Png).unwrap();
            let evidence = Evidence::of_upload(file.get_ref()).unwrap();
            assert!(
                !matches!(confirm(&evidence, &evidence), Verdict::Different),
                "{width} × {height}"
            );
            if let Some(previous) = previous {
                assert_eq!(
                    judge(&evidence, &previous, Match::Edited).level(),
                    None,
                    "{width} × {height}"
                );
            }
            previous = Some(evidence);
        }
    }
}
