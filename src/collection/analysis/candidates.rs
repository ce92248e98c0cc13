//! The spaces that a request asks to compare.

use super::AnalysisRequest;
use crate::error::{Error, Result};
use crate::space::SpaceSettings;
use crate::space::sqfd::{Similarity, SqfdSettings};

const MOST_ALPHAS: usize = 32;

/// A space with its α, if it has one.
pub struct Candidate {
    pub alpha: Option<f64>,
    pub space: SpaceSettings,
}

pub fn of(
    own: &SpaceSettings,
    request: &AnalysisRequest,
) -> Result<(Option<Similarity>, Vec<Candidate>)> {
    let invalid = |field: &str, message: &str| Error::invalid("invalid_query", message).at(field);
    let SpaceSettings::Sqfd(sqfd) = own else {
        return match request
            .alphas
            .as_ref()
            .map(|_| "alphas")
            .or(request.similarity.map(|_| "similarity"))
        {
            Some(field) => Err(invalid(
                field,
                &format!("`{field}` applies only to the `sqfd` space; leave it out"),
            )),
            None => Ok((None, vec![Candidate { alpha: None, space: own.clone() }])),
        };
    };
    let similarity = request.similarity.unwrap_or(sqfd.similarity);
    let build = |alpha, field: &str| {
        let mut space = SpaceSettings::Sqfd(SqfdSettings { similarity, alpha, ..sqfd.clone() });
        space.build().map_err(|error| invalid(field, &error.message))?;
        Ok::<_, Error>(space)
    };
    let alphas = match (&request.alphas, similarity) {
        (None, Similarity::Minus) => {
            let space = build(sqfd.alpha, "similarity")?;
            return Ok((Some(similarity), vec![Candidate { alpha: None, space }]));
        }
        (Some(_), Similarity::Minus) => {
            return Err(invalid(
                "alphas",
                "the minus function has no alpha; leave them out, or choose a `similarity`",
            ));
        }
        (None, _) => {
            let alphas = around(starting_alpha(own, Some(similarity)), similarity);
            alphas.into_iter().filter(|&alpha| build(alpha, "alphas").is_ok()).collect()
        }
        (Some(alphas), _) if (1..=MOST_ALPHAS).contains(&alphas.len()) => alphas.clone(),
        (Some(_), _) => {
            return Err(invalid("alphas", &format!("give 1 to {MOST_ALPHAS} values of alpha")));
        }
    };
    let candidate = |(index, alpha)| {
        let space = build(alpha, &format!("alphas[{index}]"))?;
        Ok(Candidate { alpha: Some(alpha), space })
    };
    Ok((Some(similarity), alphas.into_iter().enumerate().map(candidate).collect::<Result<_>>()?))
}

/// The α in use. That says nothing about another function, which starts from 1.
pub fn starting_alpha(own: &SpaceSettings, similarity: Option<Similarity>) -> f64 {
    match own {
        SpaceSettings::Sqfd(sqfd) if Some(sqfd.similarity) == similarity => sqfd.alpha,
        _ => 1.0,
    }
}

/// The values reach further on the side where indexing gets easier.
fn around(alpha: f64, similarity: Similarity) -> [f64; 8] {
    let factors = match similarity {
        Similarity::Heuristic => [0.1, 0.25, 0.5, 1.0, 2.0, 4.0, 10.0, 100.0],
        _ => [0.01, 0.1, 0.25, 0.5, 1.0, 2.0, 4.0, 10.0],
    };
    let rounded = |value: f64| format!("{value:.2e}").parse().unwrap_or(value);
    factors.map(|factor| if factor == 1.0 { alpha } else { rounded(alpha * factor) })
}
