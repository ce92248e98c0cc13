//! Mean average precision and intrinsic dimensionality.

use std::path::PathBuf;

use anyhow::Result;
use lookalike::extract::color_texture::SCALES;
use rayon::prelude::*;

use crate::gallery::{self, Gallery};

const LEAST_QUERIES: usize = 1000;

pub fn report(folders: &[PathBuf]) -> Result<()> {
    println!(
        "folder\tpictures\tqueries\tmAP\teven queries\todd queries\tdimensionality\tcentroids\tleast\tmost"
    );
    for folder in folders {
        let files = gallery::files(folder)?;
        let signatures = gallery::signatures(&files)?;
        let gallery = Gallery::new(&signatures, SCALES)?;
        // An odd step takes as many queries from even places as from odd ones.
        let step = ((files.len() / LEAST_QUERIES).max(1) - 1) | 1;
        let queries = (0..files.len()).into_par_iter().step_by(step);
        let results: Vec<_> = queries.map(|query| rank(&gallery, &files, query)).collect();

        let map = |first, step| {
            mean(results.iter().skip(first).step_by(step).map(|result| result.precision))
        };
        let distance = mean(results.iter().map(|result| result.distance));
        let variance = mean(results.iter().map(|result| result.square)) - distance * distance;
        let sizes = || signatures.iter().map(|signature| signature.weights.len());
        println!(
            "{}\t{}\t{}\t{:.4}\t{:.4}\t{:.4}\t{:.2}\t{:.1}\t{}\t{}",
            folder.display(),
            files.len(),
            results.len(),
            map(0, 1),
            map(0, 2),
            map(1, 2),
            distance * distance / (2.0 * variance),
            mean(sizes().map(|size| size as f64)),
            sizes().min().unwrap_or(0),
            sizes().max().unwrap_or(0),
        );
    }
    Ok(())
}

/// Means over one query's ranking of all other pictures.
struct Ranking {
    precision: f64,
    distance: f64,
    square: f64,
}

fn rank(gallery: &Gallery, files: &[PathBuf], query: usize) -> Ranking {
    let others = (0..files.len()).filter(|&row| row != query);
    let distances = gallery.distances(&gallery.items[query], others.clone());
    let class = files[query].parent().map(|folder| folder.as_os_str());
    let relevant = others.map(|row| files[row].parent().map(|folder| folder.as_os_str()) == class);
    let mut ranked: Vec<_> = distances.iter().zip(relevant).collect();
    ranked.sort_unstable_by(|a, b| a.0.total_cmp(b.0).then(a.1.cmp(&b.1)));
    let ranks =
        (1..).zip(ranked).filter(|(_, (_, relevant))| *relevant).map(|(rank, _)| f64::from(rank));
    Ranking {
        precision: mean((1..).zip(ranks).map(|(found, rank)| f64::from(found) / rank)),
        distance: mean(distances.iter().copied()),
        square: mean(distances.iter().map(|distance| distance * distance)),
    }
}

fn mean(values: impl Iterator<Item = f64>) -> f64 {
    let (sum, count) = values.fold((0.0, 0_u32), |(sum, count), value| (sum + value, count + 1));
    sum / f64::from(count.max(1))
}
